"""The programs in examples/ do what they say, with no privilege."""

from harness import BUILD, MIB, NETWORKS, PATTERN, UNPRIVILEGED, LabTest, Program, received_on


class Examples(LabTest):
    def example(self, host: str, name: str, *arguments: str) -> Program:
        return self.start(host, *UNPRIVILEGED, BUILD / "examples" / name, NETWORKS, *arguments)

    def test_one_message_goes_over_all_rails(self) -> None:
        message = PATTERN * 24
        receiver = self.example("b", "message_receive")
        sender = self.example("a", "message_send", receiver.word_after("listening at"))
        self.assertEqual(sender.finish(message), (0, b""))
        self.assertTrue(receiver.finish() == (0, message))
        self.assertGreater(min(received_on(0), received_on(1)), MIB)

    def test_the_rpc_server_outlasts_its_request_buffers(self) -> None:
        server = self.example("b", "rpc_server")
        address = server.word_after("listening at")
        texts = [PATTERN * 3, *(b"line\n" * n for n in range(20))]
        clients = [self.example("a", "rpc_client", address) for _ in texts]
        for client, text in zip(clients, texts):
            self.assertEqual(client.finish(text), (0, b"%d\n" % text.count(b"\n")))
        server.process.terminate()
        self.assertEqual(server.finish(), (0, b""))
