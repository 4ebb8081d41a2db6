"""ClickHouse servers on a sandbox's loopback, each a shard of the cluster `fleet`."""
import subprocess
import urllib.error
import urllib.request

from .sandbox import Sandbox, wait_until

PASSWORD = "p:ss wörd"
CONFIGURATION = """<yandex>
<logger><level>error</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http_port}</http_port><tcp_port>{tcp_port}</tcp_port>
<path>{folder}/</path><users_config>config.xml</users_config>
<mark_cache_size>100000000</mark_cache_size><timezone>UTC</timezone>
<remote_servers><fleet>{shards}</fleet></remote_servers>
<profiles><default/></profiles><quotas><default/></quotas>
<users>{users}</users>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
USER = ("<{0}><password>{1}</password><networks><ip>127.0.0.1</ip></networks>"
        "<profile>default</profile><quota>default</quota></{0}>")


class ClickHouse:
    def __init__(self, box: Sandbox, shard: int = 0, shards: int = 1) -> None:
        self.box, self.port = box, 8123 + shard
        self.folder = box.path / f"clickhouse{shard}"
        self.folder.mkdir()
        (self.folder / "config.xml").write_text(CONFIGURATION.format(
            http_port=self.port, tcp_port=9000 + shard, folder=self.folder,
            shards="".join(SHARD.format(9000 + other) for other in range(shards)),
            users=USER.format("default", "") + USER.format("loader", PASSWORD)), encoding="utf-8")
        self.start()

    def start(self) -> None:
        with open(self.folder / "log", "w") as log:
            self.process = self.box.start(
                "clickhouse-server", f"--config-file={self.folder}/config.xml", peer=True,
                stdout=log, stderr=subprocess.STDOUT)
        wait_until(self.answers)

    def answers(self) -> bool:
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.query("SELECT 1") == [["1"]]
        except OSError:
            return False

    def query(self, sql: str) -> list[list[str]]:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self.port}/", sql.encode()) as answer:
                return [line.split("\t") for line in answer.read().decode().splitlines()]
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read().decode()) from None

    def number(self, sql: str) -> int:
        return int(self.query(sql)[0][0])
