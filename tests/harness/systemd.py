"""A guest whose first process is Debian's systemd, with Sillage's package installed.

Its root is this machine's under a layer in memory, so it may change any file. Of the machine's own
units and settings it takes none, nor the journal, as reading them is slow under emulation. What a
unit prints is in /run/NAME.out.
"""
from .guest import SERVE_JOBS, SteadyGuest
from .paths import PREFIX, ROOT
from .sandbox import Sandbox

MAKE_ROOT = """mkdir /changes
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
chmod 755 /changes/upper
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work overlay /new
cd /new
for folder in etc/systemd lib/systemd/system lib/systemd/system-generators \\
        lib/systemd/user-generators usr/lib/systemd/user root; do
    [ ! -d $folder ] || mount -t tmpfs -o mode=755 tmpfs $folder
done
for target in sysinit basic shutdown network; do
    echo -e '[Unit]\\nDefaultDependencies=no' >lib/systemd/system/$target.target
done
cp /host/usr/lib/systemd/user/*.target /host/usr/lib/systemd/user/systemd-exit.service \\
    usr/lib/systemd/user
rm -f .dockerenv etc/machine-id
echo 0123456789abcdef0123456789abcdef >etc/machine-id
echo 127.0.0.1 localhost central >etc/hosts
mkdir -p etc/systemd/system/service.d
echo -e '[Service]\\nStandardOutput=append:/run/%N.out' >etc/systemd/system/service.d/output.conf
"""
START_SYSTEMD = """cat >etc/systemd/jobs <<'END'
{serve}
END
cat >etc/systemd/system/jobs.service <<END
[Service]
ExecStart=/bin/sh /etc/systemd/jobs
END
exec switch_root /new /lib/systemd/systemd --unit=jobs.service
"""


class SystemdGuest(SteadyGuest):
    """A service waits for the daemon for only two seconds, which must not pass with the host."""

    def __init__(self, box: Sandbox) -> None:
        super().__init__(box, cpus=1)
        package = box.run(ROOT / "packaging/debian.sh", PREFIX, box.path, peer=True,
                          env={"DPKG_DEB_COMPRESSOR_TYPE": "none"}).stdout.strip()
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
