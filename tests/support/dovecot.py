"""A throwaway Dovecot on loopback: IMAP over TLS, LMTP to deliver by, and OAuth."""

import grp
import os
import pwd
import secrets
import shutil
import smtplib
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from tests.support.programs import eventually, find_program, free_port, is_listening
from tests.support.sinks import HttpSink

PASSWORD = "p\xe4ssword"
_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap lmtp
listen = 127.0.0.1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
ssl_cert = <{folder}/tls.pem
ssl_key = <{folder}/tls.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
passdb {{
  driver = static
  mechanisms = plain
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
"""


class Tokens(HttpSink):
    """Microsoft's and Google's token endpoints, and the one at which Dovecot checks a token."""

    def __init__(self):
        super().__init__()
        self.valid = {}  # the mailbox of each token

    def asked(self, mailbox):
        return [_form(call) for call in self.calls if call.path == f"/token/{mailbox}"]

    def respond(self, call):
        form = _form(call)
        if call.path == "/check":
            mailbox = self.valid.get(form["token"])
            return _json(200, f'{{"active": "{bool(mailbox)}", "email": "{mailbox}"}}')
        if self.replies:
            return _json(*self.replies.popleft())
        token = secrets.token_urlsafe(400)  # too long for an SMTP command, as Microsoft's are
        self.valid[token] = call.path.rpartition("/")[2]
        return _json(200, f'{{"access_token": "{token}", "expires_in": 3599}}')


def _form(call):
    return {name: values[0] for name, values in parse_qs(call.body.decode()).items()}


def _json(status, text):
    return status, {"Content-Type": "application/json"}, text.encode()


def write_certificate(path):
    """For loopback, signed by itself, with its key in the same file."""
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mail -keyout -"
    command = [find_program("openssl"), "req", *options.split()]
    made = subprocess.run(
        [*command, "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    path.write_bytes(made.stdout)
    return path


class Dovecot:
    def __init__(self, certificate):
        """`certificate` is a file that holds its key too."""
        self._program = find_program("dovecot")
        version = subprocess.check_output([self._program, "--version"], text=True)
        if not version.startswith("2.3."):
            pytest.skip(f"The configuration is for Dovecot 2.3, and this is {version}")
        self.certificate = certificate
        self.folder = Path(tempfile.mkdtemp(prefix="askhuman-dovecot-"))
        self.port, self.plain_port, self.lmtp_port = free_port(), free_port(), free_port()
        self.tokens = Tokens()
        # It keeps no mail as root.
        self._user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self._owner = {"user": self._user.pw_uid, "group": self._user.pw_gid}

    def __enter__(self):
        self.tokens.__enter__()
        names = {"user": self._user.pw_name, "group": grp.getgrgid(self._user.pw_gid).gr_name}
        files = {
            "dovecot.conf": _CONFIG.format(**vars(self), **names, password=PASSWORD),
            "tls.pem": Path(self.certificate).read_text(),
            "oauth2.conf": f"introspection_url = {self.tokens.url}/check\n"
            "introspection_mode = post\nactive_attribute = active\nactive_value = True\n",
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self._give_away(self.folder, *self.folder.iterdir())
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.tokens.__exit__()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _give_away(self, *paths):
        for path in paths if os.geteuid() == 0 else ():
            shutil.chown(path, **self._owner)

    def start(self):
        self._process = subprocess.Popen(
            [self._program, "-F", "-c", self.folder / "dovecot.conf"],
            cwd=self.folder,
            **(self._owner if os.geteuid() == 0 else {}),
        )
        eventually(lambda: self._process.poll() is not None or is_listening(self.lmtp_port))
        assert self._process.poll() is None, "Dovecot did not start"

    def stop(self):
        self._process.terminate()
        self._process.wait(30)
        ports = (self.port, self.plain_port, self.lmtp_port)
        eventually(lambda: not any(map(is_listening, ports)))

    def new_mailbox(self):
        return f"ask-{secrets.token_hex(4)}@example.com"

    def settings(self, mailbox):
        """Those of a channel that reads this mailbox."""
        imap = {"imap_host": "127.0.0.1", "imap_port": self.port, "imap_password": PASSWORD}
        return {"from": f"AskHuman <{mailbox}>", "authserv_id": "mx.example.com", **imap}

    def deliver(self, mailbox, mail, envelope_sender="someone@example.com"):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, "localhost", timeout=60) as server:
            server.sendmail(envelope_sender, [mailbox], mail)

    def renumber(self, mailbox):
        """As a move to another server does."""
        self.stop()
        maildir = self.folder / "mail" / mailbox / "Maildir"
        for file in maildir.glob("dovecot*"):
            file.unlink()
        (maildir / "dovecot-uidlist").write_text(f"3 V{secrets.randbelow(10**9) + 1} N1\n")
        self._give_away(maildir / "dovecot-uidlist")
        self.start()

    def fill(self, mailbox, count):
        """With mail that came a month ago."""
        self.deliver(mailbox, b"From: a@example.com\r\n\r\nHello\r\n")
        then = int(time.time()) - 30 * 86400
        for number in range(count):
            mail = f"From: a@example.com\nSubject: Old {number}\n\nHello\n"
            sizes = f"S={len(mail)},W={len(mail) + 4}"
            file = self.folder / "mail" / mailbox / f"Maildir/cur/{then}.M{number}.old,{sizes}:2,S"
            file.write_text(mail)
            os.utime(file, (then, then))
