"""Says why a mail was not sent, in words that the person who asked for it can act on."""

import smtplib

NO_MAIL_SERVER = "this site has no mail server"


def explain_mail_failure(error: OSError) -> str:
    """Return a clause. It leaves out the server's own words, which are for the log."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return "the mail server refused that address"
    if isinstance(error, smtplib.SMTPResponseException):
        return "this site's mail server refused the message"
    return "this site could not reach its mail server"
