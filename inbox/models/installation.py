from django.db import models


class Installation(models.Model):
    """The one row that holds what belongs to the whole service."""

    # Signs links and encrypts secrets. It is itself encrypted with ASKHUMAN_SECRET_KEY, so that
    # key can change without breaking a link.
    data_key = models.TextField()
    approval_valid_seconds = models.FloatField(default=86400)
    retention_days = models.IntegerField(null=True)
    sso = models.TextField(default="")  # its settings as JSON, with the secret encrypted
    sso_confirmed = models.TextField(default="")  # the issuer and client that the host vouched for
    listening_url = models.TextField(default="")
    revision = models.TextField(default="")  # new with the configuration or the URL above
    setup_nonce = models.TextField(default="")
    restored_at = models.DateTimeField(null=True)  # approvals given before this are void
    counted_until = models.DateTimeField(null=True)  # requests that ended by then are in DailyCount

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]
