"""Whether the receiving server confirmed that a mail came from its From address (RFC 8601)."""

import re
from email.message import Message

from adapters.email.settings import MICROSOFT

_PAIR = re.compile(r"([\w./-]+)\s*=\s*(\S+)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_MOST_LENGTH = 8000
_TRUSTED_CONNECTOR = "10"  # Exchange calls whatever such a relay hands it internal


def is_authenticated(headers: Message, sender: str, receiver: str) -> bool:
    """Only the top header counts. The receiver puts its own there, above any forged one."""
    if not receiver:
        return False
    if receiver == MICROSOFT and _is_from_inside_the_tenant(headers):
        return True
    clauses = _clauses(headers.get("Authentication-Results", ""))
    if not clauses:
        return False
    name = next(iter(clauses[0].split()), "")
    # Microsoft usually leaves its name out, and starts with a result.
    is_microsofts = "=" in name or name == "mx.microsoft.com"
    if not (is_microsofts if receiver == MICROSOFT else name == receiver):
        return False
    return _passes(clauses, sender.rpartition("@")[2])


def _is_from_inside_the_tenant(headers: Message) -> bool:
    """Such mail is not signed. Exchange removes these headers from mail that comes from outside."""
    seen_as = headers.get_all("X-MS-Exchange-Organization-AuthAs", [])
    mechanism = headers.get("X-MS-Exchange-Organization-AuthMechanism", "").strip()
    return [one.strip().lower() for one in seen_as] == ["internal"] and (
        mechanism != _TRUSTED_CONNECTOR
    )


def _clauses(header: str) -> list[str]:
    """Comments and quoted strings repeat what the sender chose, so no result is read in them."""
    text = " ".join(header.lower().split())
    if len(text) > _MOST_LENGTH:
        return []
    kept, depth, at = "", 0, 0
    while at < len(text):
        char, at = text[at], at + 1
        if char == '"':
            if depth or not (quoted := _QUOTED.match(text, at - 1)):
                return []
            kept += re.sub(r"[^\w.@-]", "?", quoted[1])
            at = quoted.end()
        elif char == "(":
            depth, kept = depth + 1, kept + " "
        elif char == "\\" or (char == ")" and not depth):
            return []
        elif char == ")":
            depth -= 1
        elif not depth:
            kept += char
    return [] if depth else kept.split(";")


def _passes(clauses: list[str], domain: str) -> bool:
    results = [pairs for clause in clauses if (pairs := _PAIR.findall(clause))]
    dmarc = [dict(pairs) for pairs in results if pairs[0][0] == "dmarc"]
    if len(dmarc) > 1 or any(one["dmarc"] == "fail" for one in dmarc):
        return False
    if any(one["dmarc"] == "pass" and one.get("header.from") == domain for one in dmarc):
        return True
    signed = [dict(pairs) for pairs in results if pairs[0] == ("dkim", "pass")]
    # Gmail gives only the signer's identity.
    signers = [one.get("header.d") or one.get("header.i", "").rpartition("@")[2] for one in signed]
    return any("." in signer and f".{domain}".endswith(f".{signer}") for signer in signers)
