"""Portals rails, by the standard API alone. tests/ptl4 lists the other tests here that run on Portals."""

import signal
import time

from harness import EACH_RAIL_FAILS, LabTest, Operator, Transfer

STAGED = """
[[net]]
name = "ptlf"
interfaces = ["rail0", "rail1"]
tunables = { bulk = "staged" }
"""


class Displays(Operator):
    def test_credits_that_the_driver_keeps_are_not_called_unlimited(self) -> None:
        self.node("a", "--networks", "ptlf(rail0)")
        for words in ("net show -v", "top"):
            self.assertRegex(self.do("a", words), r"rail0 .* the driver's")


class Staged(LabTest):
    def test_a_stream_survives_with_no_way_to_cancel(self) -> None:
        Transfer(self, "0xc6120002@ptlf", node=("-c", self.write(STAGED))).survive(*EACH_RAIL_FAILS)

    def test_a_stopped_receiver_keeps_its_sessions(self) -> None:
        transfer = Transfer(self, "0xc6120002@ptlf", node=("-c", self.write(STAGED)))
        transfer.await_traffic(0, 1)
        transfer.receiver.process.send_signal(signal.SIGSTOP)
        time.sleep(1)  # The stall.
        transfer.receiver.process.send_signal(signal.SIGCONT)
        transfer.await_progress()
        self.assertNotIn("is down", transfer.sender.errors())
        transfer.finish_intact()
