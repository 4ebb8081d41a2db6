"""A guest whose first process is Debian's systemd, with Sillage's package installed.

Its root is this machine's under a layer in memory, so it may change any file. Of the machine's own
units and settings it takes none.
"""
from .guest import SERVE_JOBS, Guest
from .paths import PREFIX, ROOT
from .sandbox import Sandbox

MAKE_ROOT = """mkdir /changes
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
chmod 755 /changes/upper
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work overlay /new
cd /new
for folder in etc/systemd lib/systemd/system-generators lib/systemd/user-generators \\
        lib/systemd/system/sysinit.target.wants lib/systemd/system/sockets.target.wants \\
        lib/systemd/system/timers.target.wants usr/lib/systemd/user/sockets.target.wants root; do
    [ ! -d $folder ] || mount -t tmpfs -o mode=755 tmpfs $folder
done
rm -f .dockerenv etc/machine-id
echo 0123456789abcdef0123456789abcdef >etc/machine-id
echo 127.0.0.1 localhost central >etc/hosts
mkdir etc/systemd/system
"""
START_SYSTEMD = """cat >etc/systemd/jobs <<'END'
{serve}
END
cat >etc/systemd/system/jobs.service <<END
[Unit]
Wants=systemd-journald.socket
[Service]
ExecStart=/bin/sh /etc/systemd/jobs
END
exec switch_root /new /lib/systemd/systemd --unit=jobs.service
"""


class SystemdGuest(Guest):
    def __init__(self, box: Sandbox) -> None:
        super().__init__(box)
        package = box.run(ROOT / "packaging/debian.sh", PREFIX, box.path, peer=True).stdout.strip()
        box.run("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" >package.tar; dpkg-deb -e "$0" control',
                package)

    def root_commands(self) -> str:
        return MAKE_ROOT

    def serving_commands(self, port: str) -> str:
        return START_SYSTEMD.format(serve=SERVE_JOBS.format(root="", port=port))

    def environment(self) -> dict[str, str]:
        return {"PATH": "/usr/bin:/usr/sbin", "HOME": "/root", "LC_ALL": "C.UTF-8"}

    def boot(self) -> None:
        """dpkg itself would spend a minute on its list of this machine's files."""
        super().boot()
        result = self.shell("tar -xf package.tar --keep-directory-symlink -C / && "
                            "control/postinst configure", self.box.path)
        assert result.returncode == 0, result.stderr
