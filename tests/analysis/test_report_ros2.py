"""ROS 2's traces, with the events and fields of its tracetools, and with times that we choose."""
import pytest
from harness.reporting import Report, Script

TALKER, LISTENER = 1, 2
CALLBACK = "/demo/listener /chatter: Listener::on_text()"


class Robot:
    """A talker with a timer and a listener, which has the same addresses in its own process."""

    def __init__(self, announce=True):
        self.script = Script()
        if not announce:
            return
        self.say(1, TALKER, "rcl_node_init", node_handle=1, node_name="talker", namespace="/")
        self.say(1, TALKER, "rcl_publisher_init", publisher_handle=2, node_handle=1,
                 topic_name="/chatter")
        self.say(1, TALKER, "rcl_timer_init", timer_handle=3, period=500_000_000)
        self.say(1, TALKER, "rclcpp_timer_callback_added", timer_handle=3, callback=5)
        self.say(1, TALKER, "rclcpp_callback_register", callback=5, symbol="Talker::tick()")
        self.say(1, TALKER, "rclcpp_timer_link_node", timer_handle=3, node_handle=1)
        self.say(2, LISTENER, "rcl_node_init", node_handle=1, node_name="listener",
                 namespace="/demo")
        self.say(2, LISTENER, "rcl_subscription_init", subscription_handle=2, node_handle=1,
                 rmw_subscription_handle=3, topic_name="/chatter")
        self.say(2, LISTENER, "rclcpp_subscription_callback_added", subscription=4, callback=5)
        self.say(2, LISTENER, "rclcpp_subscription_init", subscription_handle=2, subscription=4)
        self.say(2, LISTENER, "rclcpp_callback_register", callback=5, symbol="Listener::on_text()")

    def say(self, time, process, name, **fields):
        self.script.at(time, f"ros2:{name}", process, process=process, **fields)

    def call(self, process, begin, end):
        self.say(begin, process, "callback_start", callback=5, is_intra_process=0)
        self.say(end, process, "callback_end", callback=5)

    def publish(self, time, **stamp):
        self.say(time - 1, TALKER, "callback_start", callback=5, is_intra_process=0)
        self.say(time, TALKER, "rcl_publish", publisher_handle=2, message=7)
        self.say(time + 1, TALKER, "rmw_publish", message=7, **stamp)
        self.say(time + 9, TALKER, "callback_end", callback=5)

    def take(self, time, stamp):
        self.say(time - 2, LISTENER, "rmw_take", rmw_subscription_handle=3, message=8,
                 source_timestamp=stamp, taken=1)
        self.call(LISTENER, time, time + 30)

    def report(self, box, *options):
        return Report(box, *options, self.script.write(box.path / "trace"))


@pytest.mark.parametrize("has_stamps", [False, True], ids=["humble", "jazzy"])
def test_callbacks_have_names_and_messages_their_latency(box, has_stamps):
    robot = Robot()
    # A stamp that the trace has at both ends need not be on the trace's clock.
    stamps = {time: time + (10 ** 12 if has_stamps else 5) for time in (100, 200)}
    for time, stamp in stamps.items():
        robot.publish(time, **({"timestamp": stamp} if has_stamps else {}))
    robot.take(1100, stamps[100])
    robot.take(1140, stamps[200])
    report = robot.report(box)
    assert report.columns("spans", "calls", "total") == {
        "/talker every 500.00 ms: Talker::tick()": (2, 20), CALLBACK: (2, 60)}
    (count, median, most), = report.columns("messages", "count", "median", "max").values()
    assert (count, most) == (2, 1000) and median == pytest.approx(940, rel=0.02)
    assert not report.caveats


def test_a_message_within_a_process_is_followed_through_its_queue(box):
    robot = Robot()
    robot.say(3, LISTENER, "rcl_publisher_init", publisher_handle=9, node_handle=1,
              topic_name="/chatter")
    for index, time in enumerate((100, 150)):
        robot.say(time, LISTENER, "rclcpp_intra_publish", publisher_handle=9)
        robot.say(time + 1, LISTENER, "rclcpp_ring_buffer_enqueue", buffer=6, index=index)
    for index, time in enumerate((160, 200)):
        robot.say(time - 1, LISTENER, "rclcpp_ring_buffer_dequeue", buffer=6, index=index)
        robot.call(LISTENER, time, time + 5)
    assert robot.report(box).columns("messages", "count", "median", "max") == {
        CALLBACK: (2, 50, 60)}


def test_a_message_that_waited_behind_thousands_is_not_left_out(box):
    robot = Robot()
    for n in range(1, 3000):
        robot.publish(100 * n)
    robot.take(400_105, 105)
    assert robot.report(box).columns("messages", "max") == {CALLBACK: 400_000}


def test_a_message_of_an_untraced_publisher_has_no_latency(box):
    robot = Robot()
    robot.publish(100)
    robot.take(10 ** 9, 10 ** 9 - 500)
    report = robot.report(box)
    assert "messages" not in report.data and "messages with no latency" in report.caveats


def test_names_come_from_before_the_range(box):
    robot = Robot()
    robot.publish(100)
    robot.take(10 ** 9, 105)
    assert robot.report(box, "--begin=0.5").columns("messages", "max") == {CALLBACK: 10 ** 9 - 100}


def test_callbacks_of_a_late_trace_are_kept_apart_and_the_remedy_is_given(box):
    robot = Robot(announce=False)
    robot.call(TALKER, 10, 20)
    robot.call(LISTENER, 30, 35)
    report = robot.report(box)
    assert report.columns("spans", "total") == {"callback 0x5 of 1": 10, "callback 0x5 of 2": 5}
    assert "start tracing first" in report.caveats
