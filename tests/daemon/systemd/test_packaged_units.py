"""The package's units, under real systemd."""
import re
import time

import pytest

from harness import ROOT, read_trace

pytestmark = [pytest.mark.guest, pytest.mark.xdist_group("systemd")]


def from_manual(page, start):
    """The block of commands that starts so."""
    return re.search(rf"```sh\n({start}.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def counter(host):
    return host.guest.compile("service.c")


def numbers(folder):
    return [event["n"] for event in read_trace(folder).named("service:step")]


def test_the_daemon_is_restarted_with_its_sessions(host):
    host.shell(f"""
        systemctl start sillage
        sillage create s --output $PWD/trace
        sillage enable-event -u service:step
        sillage start
        {counter(host)} 100
        first=$(systemctl show --value -p MainPID sillage)
        kill -KILL $first
        {counter(host)} 100
        is_back() {{
            systemctl -q is-active sillage &&
                [ $(systemctl show --value -p MainPID sillage) != $first ]
        }}
        soon is_back
        sillage destroy s
        systemctl stop sillage
        [ $(systemctl show --value -p Result sillage) = success ]
    """)
    assert numbers(host.path / "trace") == 2 * list(range(100))


def test_a_users_own_daemon_starts(host):
    result = host.shell("""
        cat >/etc/systemd/system/manager.service <<END
[Service]
Type=notify
User=daemon
Delegate=yes
RuntimeDirectory=manager
Environment=XDG_RUNTIME_DIR=/run/manager HOME=/run/manager
ExecStart=/lib/systemd/systemd --user --unit=basic.target
END
        systemctl start manager
        as_user="setpriv --reuid=daemon --regid=daemon --clear-groups
                 env XDG_RUNTIME_DIR=/run/manager HOME=/run/manager"
        $as_user systemctl --user start sillage
        $as_user sillage create mine --no-output
        $as_user systemctl --user show --value -p MainPID sillage
        cat /run/manager/.sillage/daemon.pid
        systemctl stop manager
    """)
    main, noted = result.stdout.split()[-2:]
    assert main == noted != "0"


def send(host, url):
    return f"""
        soon sh -c "ss -Hltn 'sport = 5342' | grep -q ."
        systemctl start sillage
        sillage create sent --set-url '{url}'
        sillage enable-event -u service:step
        sillage start
        {counter(host)} 100
        sillage destroy
        systemctl stop sillage sillage-relay
        setpriv --reuid=daemon --regid=daemon --groups=sillage-relay \\
            tar -c -C /var/lib/sillage-relay . | tar -x --no-same-owner
        rm -r /var/lib/sillage-relay
    """


def test_the_relay_keeps_what_the_released_unit_stored(host):
    host.shell(f"""
        mkdir -p -m 700 /var/lib/private
        mkdir -p /var/lib/private/sillage-relay/web1
        echo kept >/var/lib/private/sillage-relay/web1/older
        chown -R 61234:61234 /var/lib/private/sillage-relay
        chmod 750 /var/lib/private/sillage-relay/web1
        ln -s private/sillage-relay /var/lib/sillage-relay
        systemctl start sillage-relay
        [ ! -e /etc/sillage/tls ]
        {send(host, "net://127.0.0.1")}
    """)
    assert numbers(host.path) == list(range(100))
    assert (host.path / "web1/older").read_text() == "kept\n"


def test_the_relay_takes_tls_as_the_manual_sets_it_up(host):
    host.guest.box.run("sh", "-ec", from_manual("streaming.md", "new="), cwd=host.path, peer=True)
    (host.path / "options").write_text(from_manual("installing.md", "OPTIONS="))
    host.shell(f"""
        # The guest's clock falls behind this machine's, by which the certificates have just begun.
        date -s @{int(time.time()) + 1}
        mkdir -p /etc/sillage
        cp -r central /etc/sillage/tls
        chmod -R go= /etc/sillage
        cp options /etc/default/sillage-relay
        systemctl start sillage-relay
        {send(host, f"net://central?tls={host.path}/web1")}
        rm -r /etc/sillage /etc/default/sillage-relay
    """)
    assert numbers(host.path) == list(range(100))
