"""A real SMTP server on loopback, which accepts or refuses."""

from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.model_servers import free_ports


class Mailbox:
    def __init__(self):
        self.messages, self.refuses = [], ""

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if self.refuses == "address":
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        if self.refuses:
            return "554 Rejected by policy"
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def read(self, address):
        return [message.get_content() for message in self.messages if message["To"] == address]


@contextmanager
def serve_mail():
    mailbox = Mailbox()
    (mailbox.port,) = free_ports(1)
    server = Controller(mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost")
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()
