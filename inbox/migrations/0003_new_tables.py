"""Adds tables and columns. The next two migrations fill them."""

import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import inbox.models.clock
import inbox.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0002_beyond_the_models"),
    ]

    operations = [
        migrations.RenameModel(
            old_name="Tally",
            new_name="DailyCount",
        ),
        migrations.RenameModel(
            old_name="Wording",
            new_name="SearchText",
        ),
        migrations.RenameField(
            model_name="installation",
            old_name="tallied_until",
            new_name="counted_until",
        ),
        migrations.AddField(
            model_name="key",
            name="suspended_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="disabled_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="first_answered_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="suspended_at",
            field=models.DateTimeField(null=True),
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
            name="Route",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("position", models.FloatField()),
                ("revision", models.TextField()),
                ("description", models.TextField(default="")),
                ("remind_every_seconds", models.FloatField(null=True)),
                ("quorum", models.IntegerField(default=1)),
                ("require_sign_in", models.BooleanField(default=False)),
                ("link_only", models.BooleanField(default=False)),
                ("agents", inbox.models.fields.JSONText(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="installation",
            name="approval_valid_seconds",
            field=models.FloatField(default=86400),
        ),
        migrations.AddField(
            model_name="installation",
            name="retention_days",
            field=models.IntegerField(null=True),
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
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("route", "position"), name="step_order"),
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
        migrations.AddField(
            model_name="searchtext",
            name="outdated",
            field=models.BooleanField(db_default=True),
        ),
        migrations.AddIndex(
            model_name="searchtext",
            index=models.Index(
                condition=models.Q(("outdated", True)),
                fields=["created_at"],
                name="search_outdated",
            ),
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
        migrations.RemoveIndex(
            model_name="delivery",
            name="delivery_due",
        ),
        migrations.AddField(
            model_name="assignment",
            name="reason",
            field=models.TextField(default="step"),
        ),
        migrations.AddField(
            model_name="assignment",
            name="step",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="delivery",
            name="lane",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="delivery",
            name="priority",
            field=models.IntegerField(default=2),
        ),
        migrations.AddField(
            model_name="delivery",
            name="superseded",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="request",
            name="unanswerable",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="response",
            name="valid_seconds",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="signinlink",
            name="shown_to",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="vote",
            name="comment",
            field=models.TextField(default=""),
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
        migrations.AddField(
            model_name="dailycount",
            name="approved",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="rejected",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="answered",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="automatic",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="expired",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="cancelled",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="notified",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_10s",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_30s",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_1m",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_2m",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_5m",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_15m",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_30m",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_1h",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_4h",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_8h",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="within_1d",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dailycount",
            name="over_1d",
            field=models.IntegerField(default=0),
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
            ],
            options={
                "abstract": False,
            },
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
            name="TeamMember",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
        migrations.AddField(
            model_name="agent",
            name="personal",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="person",
            name="away_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="stand_in",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="request",
            name="requested_by",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="route",
            name="exclude_requester",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="step",
            name="requester",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="person",
            name="role",
            field=models.TextField(
                choices=[
                    ("admin", "Admin"),
                    ("responder", "Responder"),
                    ("member", "Member"),
                    ("auditor", "Auditor"),
                ],
                default="responder",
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
        migrations.AddField(
            model_name="stepteam",
            name="step",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="inbox.step"
            ),
        ),
        migrations.AddField(
            model_name="stepteam",
            name="team",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inbox.team"
            ),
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
        migrations.AddField(
            model_name="teammember",
            name="person",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="memberships",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="teammember",
            name="team",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="inbox.team",
            ),
        ),
        migrations.AddConstraint(
            model_name="teammember",
            constraint=models.UniqueConstraint(fields=("team", "person"), name="one_membership"),
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("uses", inbox.models.fields.JSONText(default=list)),
                ("version", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="rule",
            name="ignore",
            field=inbox.models.fields.JSONText(default=list),
        ),
        migrations.AddField(
            model_name="rule",
            name="limit",
            field=inbox.models.fields.JSONText(null=True),
        ),
        migrations.AddField(
            model_name="installation",
            name="sso",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="installation",
            name="sso_confirmed",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="delivery",
            name="revoked",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="message",
            name="about",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="inbox.request",
            ),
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
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="paused_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="agent",
            name="paused_by",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="request",
            name="follows",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="request",
            name="revoked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="response",
            name="grant_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="route",
            name="standing_approvals",
            field=models.BooleanField(default=False),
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
            model_name="response",
            index=models.Index(
                condition=models.Q(("grant_id__isnull", False)),
                fields=["grant_id"],
                name="response_grant",
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inbox.agent"
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="person",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="request",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="grant",
                to="inbox.request",
            ),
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
                (
                    "client",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="inbox.oauthclient",
                    ),
                ),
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
        migrations.AddField(
            model_name="key",
            name="scope",
            field=models.TextField(null=True),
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
        migrations.AddField(
            model_name="route",
            name="require_passkey",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="vote",
            name="by_passkey",
            field=models.BooleanField(default=False),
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
        migrations.AddIndex(
            model_name="dailycount",
            index=models.Index(fields=["person", "day"], name="daily_count_person"),
        ),
        migrations.AddField(
            model_name="request",
            name="action_name",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="event",
            name="signature",
            field=models.TextField(null=True),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="person",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["person", "request"], name="assignment_person"),
        ),
        migrations.AddField(
            model_name="person",
            name="deprovisioned",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="request",
            name="trace",
            field=inbox.models.fields.JSONText(null=True),
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("label", models.TextField()),
                ("endpoint", models.TextField(unique=True)),
                ("keys", models.TextField()),
                ("session", models.TextField()),
                ("signed_in_until", models.DateTimeField()),
                ("created_at", models.DateTimeField(default=inbox.models.clock.now)),
                ("reached_at", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
                ("paused_until", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="devices",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="person",
            name="muted",
            field=inbox.models.fields.JSONText(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="quiet_hours",
            field=inbox.models.fields.JSONText(null=True),
        ),
        migrations.AddIndex(
            model_name="mark",
            index=models.Index(fields=["person", "until"], name="mark_person"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("settled_at__isnull", True)),
                fields=[
                    "agent",
                    "action_name",
                    "route_name",
                    "urgency",
                    "expires_at",
                    "created_at",
                    "id",
                    "assigned",
                    "unanswerable",
                ],
                name="request_inbox",
            ),
        ),
    ]
