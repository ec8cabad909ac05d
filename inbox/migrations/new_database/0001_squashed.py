"""The schema in one step, for a new database. One that exists takes the migrations one by one."""

import uuid
from importlib import import_module

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import inbox.models.clock
import inbox.models.fields


def add_what_models_cannot_describe(apps, schema_editor):
    first = import_module("inbox.migrations.0002_beyond_the_models")
    for statement in first._STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement.replace("inbox_wording", "inbox_searchtext"))


class Migration(migrations.Migration):
    initial = True

    replaces = [
        ("inbox", "0001_initial"),
        ("inbox", "0002_beyond_the_models"),
        ("inbox", "0003_usual_names"),
        ("inbox", "0004_contacts"),
        ("inbox", "0005_fill_contacts"),
        ("inbox", "0006_drop_address_columns"),
        ("inbox", "0007_configuration_tables"),
        ("inbox", "0008_submissions_and_outdated_words"),
        ("inbox", "0009_routing_and_queues"),
        ("inbox", "0010_fill_open_requests"),
        ("inbox", "0011_name_daily_counts"),
        ("inbox", "0012_teams_and_owners"),
        ("inbox", "0013_budgets"),
        ("inbox", "0014_single_sign_on"),
        ("inbox", "0015_revoked_links_and_lasting_subjects"),
        ("inbox", "0016_grants_and_taking_back"),
        ("inbox", "0017_gateway"),
        ("inbox", "0018_directory_and_chain"),
        ("inbox", "0019_require_passkey"),
        ("inbox", "0020_rota_feeds"),
        ("inbox", "0021_action_names"),
        ("inbox", "0022_event_signature"),
        ("inbox", "0023_assignments_by_person"),
    ]

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(unique=True)),
                ("callback_urls", inbox.models.fields.JSONText(default=list)),
                ("callback_secret", models.TextField(default="")),
                ("personal", models.BooleanField(default=False)),
                ("paused_at", models.DateTimeField(null=True)),
                ("paused_by", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="AuditCursor",
            fields=[
                ("channel", models.TextField(primary_key=True, serialize=False)),
                ("number", models.BigIntegerField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("due_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("uses", inbox.models.fields.JSONText(default=list)),
                ("version", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("position", models.FloatField()),
                ("revision", models.TextField()),
                ("type", models.TextField()),
                ("enabled", models.BooleanField(default=True)),
                ("settings", inbox.models.fields.JSONText(default=dict)),
                ("secrets", models.TextField(default="")),
                ("default_position", models.IntegerField(null=True)),
                ("changed_at", models.DateTimeField(default=inbox.models.clock.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ChannelState",
            fields=[
                ("channel", models.TextField(primary_key=True, serialize=False)),
                ("error", models.TextField(default="")),
                ("error_detail", models.TextField(default="")),
                ("error_at", models.DateTimeField(null=True)),
                ("tested_at", models.DateTimeField(null=True)),
                ("paused_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Request",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("question", models.TextField()),
                ("kind", models.TextField(default="ask")),
                ("context", models.TextField(default="")),
                ("options", inbox.models.fields.JSONText(default=list)),
                ("allow_other", models.BooleanField(default=False)),
                ("recipient", models.TextField(null=True)),
                ("urgency", models.TextField(default="normal")),
                ("timeout_seconds", models.FloatField(null=True)),
                ("conversation", models.TextField(null=True)),
                ("metadata", inbox.models.fields.JSONText(default=dict)),
                ("action", inbox.models.fields.JSONText(null=True)),
                ("form", inbox.models.fields.JSONText(null=True)),
                ("attachments", inbox.models.fields.JSONText(default=list)),
                ("callback_url", models.TextField(null=True)),
                ("requested_by", models.TextField(null=True)),
                ("follows", models.TextField(null=True)),
                ("idempotency_key", models.TextField(null=True)),
                ("fingerprint", models.TextField(default="")),
                ("action_name", models.TextField(null=True)),
                ("action_hash", models.TextField(null=True)),
                ("size", models.IntegerField(default=0)),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("route_name", models.TextField(default="")),
                ("route", models.TextField(default="{}")),
                ("rule", inbox.models.fields.JSONText(null=True)),
                ("assigned", models.BooleanField(default=False)),
                ("unanswerable", models.BooleanField(default=False)),
                ("step", models.IntegerField(default=0)),
                ("next_step_at", models.DateTimeField(null=True)),
                ("next_reminder_at", models.DateTimeField(null=True)),
                ("status", models.TextField(default="pending")),
                ("settled_at", models.DateTimeField(null=True)),
                ("cancellation", inbox.models.fields.JSONText(null=True)),
                ("redeemed_at", models.DateTimeField(null=True)),
                ("redemption_key", models.TextField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("indexed_as", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Key",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("hash", models.TextField(unique=True)),
                ("scope", models.TextField(null=True)),
                ("a2a_recipient", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("suspended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Listener",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("holder", models.TextField(default="")),
                ("lease_until", models.DateTimeField(default=inbox.models.clock.now)),
                ("cursor", models.TextField(default="")),
                ("connected", models.BooleanField(default=False)),
                ("error", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="OAuthClient",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("registration", models.TextField()),
                ("created_at", models.DateTimeField(db_index=True, default=inbox.models.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("position", models.FloatField()),
                ("revision", models.TextField()),
                ("hours", inbox.models.fields.JSONText(null=True)),
                ("rota", inbox.models.fields.JSONText(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("position", models.FloatField()),
                ("revision", models.TextField()),
                ("description", models.TextField(default="")),
                ("remind_every_seconds", models.FloatField(null=True)),
                ("quorum", models.IntegerField(default=1)),
                ("require_sign_in", models.BooleanField(default=False)),
                ("require_passkey", models.BooleanField(default=False)),
                ("link_only", models.BooleanField(default=False)),
                ("standing_approvals", models.BooleanField(default=False)),
                ("exclude_requester", models.BooleanField(default=False)),
                ("agents", inbox.models.fields.JSONText(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.TextField(primary_key=True, serialize=False)),
                ("reply", models.TextField(default="")),
                ("last_event", models.BigIntegerField(default=0)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Throttle",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("count", models.IntegerField()),
                ("ends_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Upstream",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("position", models.FloatField()),
                ("revision", models.TextField()),
                ("secrets", models.TextField()),
                ("agents", inbox.models.fields.JSONText(null=True)),
                ("open_to_members", models.BooleanField(default=False)),
                ("hold_seconds", models.FloatField()),
                ("timeout_seconds", models.FloatField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.TextField(default="")),
                (
                    "role",
                    models.TextField(
                        choices=[
                            ("admin", "Admin"),
                            ("responder", "Responder"),
                            ("member", "Member"),
                            ("auditor", "Auditor"),
                        ],
                        default="responder",
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("disabled_at", models.DateTimeField(null=True)),
                ("suspended_at", models.DateTimeField(null=True)),
                ("first_answered_at", models.DateTimeField(null=True)),
                ("from_config", models.BooleanField(default=False)),
                ("away_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                (
                    "stand_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mailbox",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inbox.agent",
                    ),
                ),
                ("last_sequence", models.BigIntegerField(default=0)),
                ("callback_url", models.TextField(default="")),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("size", models.IntegerField()),
                ("image_type", models.TextField(default="")),
                ("touched_at", models.DateTimeField(db_index=True, default=inbox.models.clock.now)),
                ("content", models.BinaryField()),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attachments",
                        to="inbox.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CallNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField(db_index=True)),
                ("note", inbox.models.fields.JSONText()),
                ("created_at", models.DateTimeField(db_index=True, default=inbox.models.clock.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Chain",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField()),
                ("salt", models.TextField()),
                ("number", models.BigIntegerField(default=0)),
                ("hash", models.TextField(default="")),
                ("signature", models.TextField(default="")),
                ("next_number", models.BigIntegerField(default=1)),
                ("sealed_through", models.BigIntegerField(default=0)),
                ("awaited_id", models.BigIntegerField(default=0)),
                ("awaited_writers", inbox.models.fields.JSONText(default=list)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_chain")
                ],
            },
        ),
        migrations.CreateModel(
            name="DirectoryUser",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField(unique=True)),
                ("external_id", models.TextField(db_index=True, default="")),
                ("attributes", inbox.models.fields.JSONText(default=dict)),
                ("created_at", models.DateTimeField(db_index=True, default=inbox.models.clock.now)),
                ("changed_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("email", models.TextField(default="")),
                ("active", models.BooleanField(default=True)),
                (
                    "person",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Fault",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inbox.request",
                    ),
                ),
                ("error", models.TextField()),
                ("retry_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Presence",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inbox.request",
                    ),
                ),
                ("waiting_until", models.DateTimeField(null=True)),
                ("received_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="request",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="requests",
                to="inbox.agent",
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=inbox.models.clock.now)),
                ("type", models.TextField()),
                ("actor", models.TextField()),
                ("detail", inbox.models.fields.JSONText(default=dict)),
                ("signature", models.TextField(null=True)),
                (
                    "request",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.TextField(default="notice")),
                ("channel", models.TextField()),
                ("payload", inbox.models.fields.JSONText(default=dict)),
                ("position", models.BigIntegerField(null=True)),
                ("priority", models.IntegerField(default=2)),
                ("lane", models.BigIntegerField(default=0)),
                ("step", models.IntegerField(default=0)),
                ("superseded", models.BooleanField(default=False)),
                ("revoked", models.BooleanField(default=False)),
                ("status", models.TextField(default="pending")),
                ("attempts", models.IntegerField(default=0)),
                ("due_at", models.DateTimeField(null=True)),
                ("give_up_at", models.DateTimeField()),
                ("error", models.TextField(default="")),
                ("error_detail", models.TextField(default="")),
                ("digest_id", models.UUIDField(null=True)),
                ("showed_everything", models.BooleanField(default=False)),
                ("reference", inbox.models.fields.JSONText(default=dict)),
                ("message_key", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AttachmentUse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "attachment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="uses",
                        to="inbox.attachment",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField(default="step")),
                ("step", models.IntegerField(default=0)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("signed_in", models.BooleanField()),
                ("note", models.TextField(default="")),
                ("route_name", models.TextField()),
                ("action", models.TextField()),
                ("version", models.TextField(null=True)),
                ("action_hash", models.TextField(null=True)),
                ("conversation", models.TextField(null=True)),
                ("requested_by", models.TextField(null=True)),
                ("rule_digest", models.TextField(null=True)),
                ("data_sensitivity", models.TextField(null=True)),
                ("refused_hashes", inbox.models.fields.JSONText(default=list)),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("revoked_by", models.TextField(default="")),
                ("revoked_because", models.TextField(default="")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inbox.agent",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grant",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("data_key", models.TextField()),
                ("approval_valid_seconds", models.FloatField(default=86400)),
                ("retention_days", models.IntegerField(null=True)),
                ("sso", models.TextField(default="")),
                ("sso_confirmed", models.TextField(default="")),
                ("listening_url", models.TextField(default="")),
                ("revision", models.TextField(default="")),
                ("setup_nonce", models.TextField(default="")),
                ("restored_at", models.DateTimeField(null=True)),
                ("counted_until", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_installation")
                ],
            },
        ),
        migrations.CreateModel(
            name="OAuthGrant",
            fields=[
                (
                    "key",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="inbox.key",
                    ),
                ),
                ("round", models.IntegerField(default=0)),
                ("renewed_at", models.DateTimeField(default=inbox.models.clock.now)),
            ],
        ),
        migrations.AddField(
            model_name="key",
            name="agent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="keys",
                to="inbox.agent",
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="admin_token",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="inbox.key",
            ),
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("until", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="marks",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("conversation", models.TextField()),
                ("sequence", models.BigIntegerField()),
                ("author", models.TextField()),
                ("sender", models.TextField()),
                ("verified", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("ends", models.BooleanField(default=False)),
                ("reply_to", models.UUIDField(null=True)),
                ("idempotency_key", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("public", models.BooleanField(default=False)),
                ("offered", models.BooleanField(default=False)),
                ("received_at", models.DateTimeField(null=True)),
                (
                    "about",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="inbox.request",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="inbox.agent",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RotaFeed",
            fields=[
                (
                    "team",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="inbox.team",
                    ),
                ),
                ("url", models.TextField()),
                ("due_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("read_at", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
                ("digest", models.TextField(default="")),
                ("shifts", inbox.models.fields.JSONText(default=list)),
                ("unmatched", inbox.models.fields.JSONText(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="DirectoryGroup",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField(unique=True)),
                ("external_id", models.TextField(db_index=True, default="")),
                ("attributes", inbox.models.fields.JSONText(default=dict)),
                ("created_at", models.DateTimeField(db_index=True, default=inbox.models.clock.now)),
                ("changed_at", models.DateTimeField(default=inbox.models.clock.now)),
                (
                    "team",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="inbox.team",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="team",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to="inbox.team",
            ),
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("position", models.FloatField()),
                ("revision", models.TextField()),
                ("action", models.TextField()),
                ("agent", models.TextField(null=True)),
                ("when", inbox.models.fields.JSONText(null=True)),
                ("effect", models.TextField()),
                ("cost", models.TextField(null=True)),
                ("data_sensitivity", models.TextField(null=True)),
                ("ignore", inbox.models.fields.JSONText(default=list)),
                ("limit", inbox.models.fields.JSONText(null=True)),
                (
                    "route",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rules",
                        to="inbox.route",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("digest", models.TextField()),
                ("hash", models.TextField()),
                ("pruned_at", models.DateTimeField(null=True)),
                (
                    "event",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="inbox.event",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("purpose", models.TextField()),
                ("next_path", models.TextField(default="")),
                ("fingerprint", models.TextField()),
                ("expires_at", models.DateTimeField()),
                ("shown_to", models.TextField(default="")),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                ("after_seconds", models.FloatField(default=0)),
                ("requester", models.BooleanField(default=False)),
                (
                    "route",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="inbox.route",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StepChannel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inbox.channel",
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.step",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StepPerson",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.step",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StepTeam",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                ("on_call", models.BooleanField()),
                (
                    "step",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.step",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inbox.team",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="TeamMember",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=inbox.models.clock.now)),
                ("comment", models.TextField(default="")),
                ("by_passkey", models.BooleanField(default=False)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="inbox.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.TextField()),
                ("value", models.TextField()),
                ("confirmed", models.BooleanField(default=True)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contacts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("person", "kind"), name="one_contact_of_a_kind"
                    ),
                    models.UniqueConstraint(fields=("kind", "value"), name="contact_not_shared"),
                ],
            },
        ),
        migrations.CreateModel(
            name="DailyCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(db_index=True)),
                ("route_name", models.TextField()),
                ("assigned", models.BooleanField()),
                ("approved", models.IntegerField(default=0)),
                ("rejected", models.IntegerField(default=0)),
                ("answered", models.IntegerField(default=0)),
                ("automatic", models.IntegerField(default=0)),
                ("expired", models.IntegerField(default=0)),
                ("cancelled", models.IntegerField(default=0)),
                ("notified", models.IntegerField(default=0)),
                ("within_10s", models.IntegerField(default=0)),
                ("within_30s", models.IntegerField(default=0)),
                ("within_1m", models.IntegerField(default=0)),
                ("within_2m", models.IntegerField(default=0)),
                ("within_5m", models.IntegerField(default=0)),
                ("within_15m", models.IntegerField(default=0)),
                ("within_30m", models.IntegerField(default=0)),
                ("within_1h", models.IntegerField(default=0)),
                ("within_4h", models.IntegerField(default=0)),
                ("within_8h", models.IntegerField(default=0)),
                ("within_1d", models.IntegerField(default=0)),
                ("over_1d", models.IntegerField(default=0)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inbox.agent",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["person", "day"], name="daily_count_person")],
            },
        ),
        migrations.CreateModel(
            name="DirectoryMember",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="inbox.directorygroup",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.directoryuser",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("group", "user"), name="one_group_member")
                ],
            },
        ),
        migrations.CreateModel(
            name="Response",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inbox.request",
                    ),
                ),
                ("answer", models.TextField(default="")),
                ("selected_option", models.TextField(null=True)),
                ("approved", models.BooleanField(null=True)),
                ("data", inbox.models.fields.JSONText(null=True)),
                ("edited_arguments", inbox.models.fields.JSONText(null=True)),
                ("respondent", models.TextField()),
                ("approvers", inbox.models.fields.JSONText(default=list)),
                ("source", models.TextField()),
                ("verified", models.BooleanField()),
                ("repeat_of", models.UUIDField(null=True)),
                ("valid_seconds", models.FloatField(null=True)),
                ("grant_id", models.UUIDField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("grant_id__isnull", False)),
                        fields=["grant_id"],
                        name="response_grant",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SearchText",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inbox.request",
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("words", models.TextField()),
                ("outdated", models.BooleanField(db_default=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["created_at", "request"], name="wording_newest"),
                    models.Index(
                        condition=models.Q(("outdated", True)),
                        fields=["created_at"],
                        name="search_outdated",
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["created_at", "id"], name="request_newest"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["agent", "created_at", "id"], name="request_agent_newest"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("settled_at__isnull", True)),
                fields=["expires_at"],
                name="request_open",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("settled_at__isnull", False)),
                fields=["settled_at", "id"],
                name="request_settled",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("settled_at__isnull", False)),
                fields=["kind", "settled_at", "id"],
                name="request_kind",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(
                    models.Q(("settled_at__isnull", True), _negated=True),
                    models.Q(("status", "answered"), _negated=True),
                ),
                fields=["status", "settled_at", "id"],
                name="request_unanswered",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("indexed_as", models.F("status")), _negated=True),
                fields=["created_at"],
                name="request_unindexed",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("follows__isnull", False)),
                fields=["follows"],
                name="request_follows",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("next_step_at__isnull", False)),
                fields=["next_step_at"],
                name="request_step_due",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("next_reminder_at__isnull", False)),
                fields=["next_reminder_at"],
                name="request_remind",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("conversation__isnull", False)),
                fields=["created_at", "id"],
                name="request_chat_newest",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("conversation__isnull", False)),
                fields=["agent", "conversation", "created_at"],
                name="request_chat",
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("agent", "idempotency_key"),
                name="request_idempotent",
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "pending"), ("settled_at__isnull", True)),
                    models.Q(
                        models.Q(("status", "pending"), _negated=True),
                        models.Q(("settled_at__isnull", True), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="request_settled_once_ended",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["at"], name="event_newest"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["type", "at"], name="event_type_newest"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["actor", "at"], name="event_actor_newest"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["channel", "priority", "give_up_at", "due_at"],
                name="delivery_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["channel", "lane", "priority", "give_up_at", "due_at"],
                name="delivery_lanes",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)),
                fields=["channel", "finished_at"],
                name="delivery_finished",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("digest_id__isnull", False)),
                fields=["digest_id"],
                name="delivery_digest",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("message_key__isnull", False)),
                fields=["message_key"],
                name="delivery_message",
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["person", "request"], name="assignment_person"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("request", "person"), name="one_assignment"),
        ),
        migrations.AddField(
            model_name="oauthgrant",
            name="client",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="grants",
                to="inbox.oauthclient",
            ),
        ),
        migrations.AddIndex(
            model_name="person",
            index=models.Index(
                condition=models.Q(("away_until__isnull", False)),
                fields=["away_until"],
                name="person_away",
            ),
        ),
        migrations.AddConstraint(
            model_name="mark",
            constraint=models.UniqueConstraint(fields=("request", "person"), name="one_mark"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["created_at"], name="message_newest"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["agent", "conversation", "sequence"], name="message_chat"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("author", "person"), ("received_at__isnull", True)),
                fields=["agent", "sequence"],
                name="message_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("agent", "author", "idempotency_key"),
                name="message_idempotent",
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("route", "position"), name="step_order"),
        ),
        migrations.AddConstraint(
            model_name="teammember",
            constraint=models.UniqueConstraint(fields=("team", "person"), name="one_membership"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(fields=("request", "person"), name="one_vote"),
        ),
        migrations.RunPython(add_what_models_cannot_describe),
    ]
