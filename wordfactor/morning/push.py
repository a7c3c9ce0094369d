"""Short messages to a phone, through Apprise. An address is a secret, and is never shown."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wordfactor.engine.text import FULL_WIDTH
from wordfactor.errors import MissingExtraError, WordfactorError, import_extra
from wordfactor.language import _, paragraph

Addresses = str | Sequence[str] | None
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")
# Chat programs read these as links, markup, or a call to everyone. Their wide forms are only text.
_INERT = {code: FULL_WIDTH[code] for code in map(ord, "<>@[]`*")}
_LONGEST_LINE = 300


def push(addresses: Addresses, title: str, lines: Sequence[str]) -> list[str]:
    """Send plain text to each address, and give a sentence on each that did not take it."""
    texts = (" ".join(line.split())[:_LONGEST_LINE].translate(_INERT) for line in lines)
    body, failures = "\n".join(filter(None, texts)), []
    for number, address in enumerate(
        [addresses] if isinstance(addresses, str) else addresses or [], 1
    ):
        if cause := _send(address, title, body):
            failed = _("The push to address {number} failed.").format(number=number)
            failures.append(paragraph([failed, cause]))
    return failures


@contextmanager
def pushing_failure(addresses: Addresses) -> Iterator[None]:
    """Push any error that ends the block, since silence would read as "no orders"."""
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, WordfactorError | OSError) else repr(error)
        lines = [_("There is no brief, so today's orders are unknown."), cause]
        for failure in push(addresses, _("The morning's run failed"), lines):
            error.add_note(failure)
        raise


def _send(address: str, title: str, body: str) -> str:
    """Why the message did not arrive, or ""."""
    if unset := [name for name in _VARIABLE.findall(address) if not os.environ.get(name)]:
        # Within an address, what looks like a variable may be part of a password.
        name = unset[0] if _VARIABLE.fullmatch(address) else "$…"
        return _("The environment has no variable {name}.").format(name=name)
    try:
        apprise = import_extra("apprise", "push")
    except MissingExtraError as error:
        return str(error)
    # Apprise, and the HTTP libraries under it, log what they send and where.
    level = logging.root.manager.disable
    logging.disable()
    try:
        service = apprise.Apprise()
        if not service.add([_VARIABLE.sub(lambda found: os.environ[found[1]], address)]):
            return _("Apprise does not know its form.")
        if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            return _("{service} refused it, or did not answer.").format(
                service=service[0].service_name
            )
    except Exception as error:  # Its text might hold the address.
        return type(error).__name__
    finally:
        logging.disable(level)
    return ""
