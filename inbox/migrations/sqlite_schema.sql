-- What the migrations build. `make generate` writes this file.
CREATE TABLE "account_emailaddress" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "verified" bool NOT NULL, "primary" bool NOT NULL, "user_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "email" varchar(254) NOT NULL);
CREATE TABLE "account_emailconfirmation" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "created" datetime NOT NULL, "sent" datetime NULL, "key" varchar(64) NOT NULL UNIQUE, "email_address_id" integer NOT NULL REFERENCES "account_emailaddress" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "askhuman_cache" (
    "cache_key" varchar(255) NOT NULL PRIMARY KEY,
    "value" text NOT NULL,
    "expires" datetime NOT NULL
);
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
CREATE TABLE "axes_accessattempt" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "get_data" text NOT NULL, "post_data" text NOT NULL, "failures_since_start" integer unsigned NOT NULL CHECK ("failures_since_start" >= 0));
CREATE TABLE "axes_accessattemptexpiration" ("access_attempt_id" integer NOT NULL PRIMARY KEY REFERENCES "axes_accessattempt" ("id") DEFERRABLE INITIALLY DEFERRED, "expires_at" datetime NOT NULL);
CREATE TABLE "axes_accessfailurelog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "locked_out" bool NOT NULL);
CREATE TABLE "axes_accesslog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "logout_time" datetime NULL, "session_hash" varchar(64) NOT NULL);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
CREATE TABLE "inbox_agent" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" text NOT NULL UNIQUE, "callback_urls" text NOT NULL, "callback_secret" text NOT NULL, "created_at" datetime NOT NULL, "owner_id" bigint NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "personal" bool NOT NULL, "team_id" text NULL REFERENCES "inbox_team" ("name") DEFERRABLE INITIALLY DEFERRED, "paused_at" datetime NULL, "paused_by" text NOT NULL);
CREATE TABLE "inbox_assignment" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "request_id" char(32) NOT NULL REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, "reason" text NOT NULL, "step" integer NOT NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_assignment" UNIQUE ("request_id", "person_id"));
CREATE TABLE "inbox_attachment" ("id" text NOT NULL PRIMARY KEY, "name" text NOT NULL, "size" integer NOT NULL, "image_type" text NOT NULL, "touched_at" datetime NOT NULL, "content" BLOB NOT NULL, "agent_id" bigint NOT NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_attachmentuse" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "attachment_id" text NOT NULL REFERENCES "inbox_attachment" ("id") DEFERRABLE INITIALLY DEFERRED, "request_id" char(32) NOT NULL REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_auditcursor" ("channel" text NOT NULL PRIMARY KEY, "number" bigint NOT NULL, "failures" integer NOT NULL, "due_at" datetime NOT NULL);
CREATE TABLE "inbox_budget" ("id" text NOT NULL PRIMARY KEY, "uses" text NOT NULL, "version" bigint NOT NULL);
CREATE TABLE "inbox_callnote" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" text NOT NULL, "note" text NOT NULL, "created_at" datetime NOT NULL, "agent_id" bigint NOT NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_chain" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "started_at" datetime NOT NULL, "salt" text NOT NULL, "number" bigint NOT NULL, "hash" text NOT NULL, "signature" text NOT NULL, "next_number" bigint NOT NULL, "sealed_through" bigint NOT NULL, "awaited_id" bigint NOT NULL, "awaited_writers" text NOT NULL, CONSTRAINT "one_chain" CHECK ("id" = 1));
CREATE TABLE "inbox_channel" ("name" text NOT NULL PRIMARY KEY, "position" real NOT NULL, "revision" text NOT NULL, "type" text NOT NULL, "enabled" bool NOT NULL, "settings" text NOT NULL, "secrets" text NOT NULL, "default_position" integer NULL, "changed_at" datetime NOT NULL);
CREATE TABLE "inbox_channelstate" ("channel" text NOT NULL PRIMARY KEY, "error" text NOT NULL, "error_detail" text NOT NULL, "error_at" datetime NULL, "tested_at" datetime NULL, "paused_until" datetime NULL);
CREATE TABLE "inbox_contact" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" text NOT NULL, "value" text NOT NULL, "confirmed" bool NOT NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_contact_of_a_kind" UNIQUE ("person_id", "kind"), CONSTRAINT "contact_not_shared" UNIQUE ("kind", "value"));
CREATE TABLE "inbox_dailycount" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "day" date NOT NULL, "route_name" text NOT NULL, "assigned" bool NOT NULL, "agent_id" bigint NOT NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED, "person_id" bigint NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "approved" integer NOT NULL, "rejected" integer NOT NULL, "answered" integer NOT NULL, "automatic" integer NOT NULL, "expired" integer NOT NULL, "cancelled" integer NOT NULL, "notified" integer NOT NULL, "within_10s" integer NOT NULL, "within_30s" integer NOT NULL, "within_1m" integer NOT NULL, "within_2m" integer NOT NULL, "within_5m" integer NOT NULL, "within_15m" integer NOT NULL, "within_30m" integer NOT NULL, "within_1h" integer NOT NULL, "within_4h" integer NOT NULL, "within_8h" integer NOT NULL, "within_1d" integer NOT NULL, "over_1d" integer NOT NULL);
CREATE TABLE "inbox_delivery" ("id" char(32) NOT NULL PRIMARY KEY, "kind" text NOT NULL, "channel" text NOT NULL, "payload" text NOT NULL, "position" bigint NULL, "step" integer NOT NULL, "status" text NOT NULL, "attempts" integer NOT NULL, "due_at" datetime NULL, "give_up_at" datetime NOT NULL, "error" text NOT NULL, "error_detail" text NOT NULL, "digest_id" char(32) NULL, "showed_everything" bool NOT NULL, "reference" text NOT NULL, "message_key" text NULL, "created_at" datetime NOT NULL, "finished_at" datetime NULL, "person_id" bigint NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "request_id" char(32) NULL REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, "lane" bigint NOT NULL, "priority" integer NOT NULL, "superseded" bool NOT NULL, "revoked" bool NOT NULL);
CREATE TABLE "inbox_device" ("id" char(32) NOT NULL PRIMARY KEY, "label" text NOT NULL, "endpoint" text NOT NULL UNIQUE, "keys" text NOT NULL, "session" text NOT NULL, "signed_in_until" datetime NOT NULL, "created_at" datetime NOT NULL, "reached_at" datetime NULL, "error" text NOT NULL, "paused_until" datetime NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_directorygroup" ("id" char(32) NOT NULL PRIMARY KEY, "name" text NOT NULL UNIQUE, "external_id" text NOT NULL, "attributes" text NOT NULL, "created_at" datetime NOT NULL, "changed_at" datetime NOT NULL, "team_id" text NULL UNIQUE REFERENCES "inbox_team" ("name") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_directorymember" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" char(32) NOT NULL REFERENCES "inbox_directorygroup" ("id") DEFERRABLE INITIALLY DEFERRED, "user_id" char(32) NOT NULL REFERENCES "inbox_directoryuser" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_group_member" UNIQUE ("group_id", "user_id"));
CREATE TABLE "inbox_directoryuser" ("id" char(32) NOT NULL PRIMARY KEY, "name" text NOT NULL UNIQUE, "external_id" text NOT NULL, "attributes" text NOT NULL, "created_at" datetime NOT NULL, "changed_at" datetime NOT NULL, "email" text NOT NULL, "active" bool NOT NULL, "person_id" bigint NULL UNIQUE REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_event" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL, "type" text NOT NULL, "actor" text NOT NULL, "detail" text NOT NULL, "request_id" char(32) NULL, "signature" text NULL);
CREATE TABLE "inbox_fault" ("request_id" char(32) NOT NULL PRIMARY KEY REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, "error" text NOT NULL, "retry_at" datetime NOT NULL);
CREATE TABLE "inbox_grant" ("id" char(32) NOT NULL PRIMARY KEY, "signed_in" bool NOT NULL, "note" text NOT NULL, "route_name" text NOT NULL, "action" text NOT NULL, "version" text NULL, "action_hash" text NULL, "conversation" text NULL, "requested_by" text NULL, "rule_digest" text NULL, "data_sensitivity" text NULL, "refused_hashes" text NOT NULL, "created_at" datetime NOT NULL, "expires_at" datetime NOT NULL, "revoked_at" datetime NULL, "revoked_by" text NOT NULL, "revoked_because" text NOT NULL, "agent_id" bigint NOT NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "request_id" char(32) NOT NULL UNIQUE REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_installation" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "data_key" text NOT NULL, "listening_url" text NOT NULL, "revision" text NOT NULL, "setup_nonce" text NOT NULL, "restored_at" datetime NULL, "counted_until" datetime NULL, "approval_valid_seconds" real NOT NULL, "retention_days" integer NULL, "sso" text NOT NULL, "sso_confirmed" text NOT NULL, CONSTRAINT "one_installation" CHECK ("id" = 1));
CREATE TABLE "inbox_key" ("id" text NOT NULL PRIMARY KEY, "hash" text NOT NULL UNIQUE, "a2a_recipient" text NULL, "created_at" datetime NOT NULL, "revoked_at" datetime NULL, "agent_id" bigint NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED, "suspended_at" datetime NULL, "scope" text NULL);
CREATE TABLE "inbox_listener" ("key" text NOT NULL PRIMARY KEY, "holder" text NOT NULL, "lease_until" datetime NOT NULL, "cursor" text NOT NULL, "connected" bool NOT NULL, "error" text NOT NULL);
CREATE TABLE "inbox_mailbox" ("agent_id" bigint NOT NULL PRIMARY KEY REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED, "last_sequence" bigint NOT NULL, "callback_url" text NOT NULL);
CREATE TABLE "inbox_mark" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "until" datetime NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "request_id" char(32) NOT NULL REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_mark" UNIQUE ("request_id", "person_id"));
CREATE TABLE "inbox_message" ("id" char(32) NOT NULL PRIMARY KEY, "conversation" text NOT NULL, "sequence" bigint NOT NULL, "author" text NOT NULL, "sender" text NOT NULL, "verified" bool NOT NULL, "text" text NOT NULL, "ends" bool NOT NULL, "reply_to" char(32) NULL, "idempotency_key" text NULL, "created_at" datetime NOT NULL, "public" bool NOT NULL, "offered" bool NOT NULL, "received_at" datetime NULL, "agent_id" bigint NOT NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED, "person_id" bigint NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "about_id" char(32) NULL);
CREATE TABLE "inbox_oauthclient" ("id" text NOT NULL PRIMARY KEY, "registration" text NOT NULL, "created_at" datetime NOT NULL);
CREATE TABLE "inbox_oauthgrant" ("key_id" text NOT NULL PRIMARY KEY REFERENCES "inbox_key" ("id") DEFERRABLE INITIALLY DEFERRED, "round" integer NOT NULL, "renewed_at" datetime NOT NULL, "client_id" text NOT NULL REFERENCES "inbox_oauthclient" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_person" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "email" varchar(254) NOT NULL UNIQUE, "name" text NOT NULL, "role" text NOT NULL, "is_active" bool NOT NULL, "from_config" bool NOT NULL, "created_at" datetime NOT NULL, "admin_token_id" text NULL UNIQUE REFERENCES "inbox_key" ("id") DEFERRABLE INITIALLY DEFERRED, "disabled_at" datetime NULL, "first_answered_at" datetime NULL, "suspended_at" datetime NULL, "away_until" datetime NULL, "deprovisioned" bool DEFAULT 0 NOT NULL, "stand_in_id" bigint NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "muted" text NULL, "quiet_hours" text NULL);
CREATE TABLE "inbox_presence" ("request_id" char(32) NOT NULL PRIMARY KEY, "waiting_until" datetime NULL, "received_at" datetime NULL);
CREATE TABLE "inbox_request" ("id" char(32) NOT NULL PRIMARY KEY, "question" text NOT NULL, "kind" text NOT NULL, "context" text NOT NULL, "options" text NOT NULL, "allow_other" bool NOT NULL, "recipient" text NULL, "urgency" text NOT NULL, "timeout_seconds" real NULL, "conversation" text NULL, "metadata" text NOT NULL, "action" text NULL, "form" text NULL, "attachments" text NOT NULL, "callback_url" text NULL, "idempotency_key" text NULL, "fingerprint" text NOT NULL, "action_hash" text NULL, "size" integer NOT NULL, "created_at" datetime NOT NULL, "expires_at" datetime NULL, "route_name" text NOT NULL, "route" text NOT NULL, "rule" text NULL, "assigned" bool NOT NULL, "step" integer NOT NULL, "next_step_at" datetime NULL, "next_reminder_at" datetime NULL, "status" text NOT NULL, "settled_at" datetime NULL, "cancellation" text NULL, "redeemed_at" datetime NULL, "redemption_key" text NULL, "indexed_as" text NOT NULL, "agent_id" bigint NOT NULL REFERENCES "inbox_agent" ("id") DEFERRABLE INITIALLY DEFERRED, "unanswerable" bool NOT NULL, "requested_by" text NULL, "follows" text NULL, "revoked_at" datetime NULL, "action_name" text NULL, "trace" text NULL, CONSTRAINT "request_settled_once_ended" CHECK ((("status" = 'pending' AND "settled_at" IS NULL) OR (NOT ("status" = 'pending') AND NOT ("settled_at" IS NULL)))));
CREATE TABLE "inbox_response" ("request_id" char(32) NOT NULL PRIMARY KEY REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, "answer" text NOT NULL, "selected_option" text NULL, "approved" bool NULL, "data" text NULL, "edited_arguments" text NULL, "respondent" text NOT NULL, "approvers" text NOT NULL, "source" text NOT NULL, "verified" bool NOT NULL, "repeat_of" char(32) NULL, "valid_seconds" real NULL, "grant_id" char(32) NULL);
CREATE TABLE "inbox_rotafeed" ("team_id" text NOT NULL PRIMARY KEY REFERENCES "inbox_team" ("name") DEFERRABLE INITIALLY DEFERRED, "url" text NOT NULL, "due_at" datetime NOT NULL, "read_at" datetime NULL, "error" text NOT NULL, "digest" text NOT NULL, "shifts" text NOT NULL, "unmatched" text NOT NULL);
CREATE TABLE "inbox_route" ("name" text NOT NULL PRIMARY KEY, "position" real NOT NULL, "revision" text NOT NULL, "description" text NOT NULL, "remind_every_seconds" real NULL, "quorum" integer NOT NULL, "require_sign_in" bool NOT NULL, "link_only" bool NOT NULL, "agents" text NULL, "exclude_requester" bool NOT NULL, "standing_approvals" bool NOT NULL, "require_passkey" bool NOT NULL);
CREATE TABLE "inbox_rule" ("name" text NOT NULL PRIMARY KEY, "position" real NOT NULL, "revision" text NOT NULL, "action" text NOT NULL, "agent" text NULL, "when" text NULL, "effect" text NOT NULL, "cost" text NULL, "data_sensitivity" text NULL, "route_id" text NULL REFERENCES "inbox_route" ("name") DEFERRABLE INITIALLY DEFERRED, "ignore" text NOT NULL, "limit" text NULL);
CREATE TABLE "inbox_seal" ("number" bigint NOT NULL PRIMARY KEY, "digest" text NOT NULL, "hash" text NOT NULL, "pruned_at" datetime NULL, "event_id" bigint NOT NULL UNIQUE);
CREATE TABLE "inbox_searchtext" ("request_id" char(32) NOT NULL PRIMARY KEY REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, "created_at" datetime NOT NULL, "words" text NOT NULL, "outdated" bool DEFAULT 1 NOT NULL);
CREATE TABLE "inbox_signinlink" ("id" char(32) NOT NULL PRIMARY KEY, "purpose" text NOT NULL, "next_path" text NOT NULL, "fingerprint" text NOT NULL, "expires_at" datetime NOT NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "shown_to" text NOT NULL);
CREATE TABLE "inbox_step" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer NOT NULL, "after_seconds" real NOT NULL, "route_id" text NOT NULL REFERENCES "inbox_route" ("name") DEFERRABLE INITIALLY DEFERRED, "requester" bool NOT NULL, CONSTRAINT "step_order" UNIQUE ("route_id", "position"));
CREATE TABLE "inbox_stepchannel" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer NOT NULL, "channel_id" text NOT NULL REFERENCES "inbox_channel" ("name") DEFERRABLE INITIALLY DEFERRED, "step_id" bigint NOT NULL REFERENCES "inbox_step" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_stepperson" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer NOT NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "step_id" bigint NOT NULL REFERENCES "inbox_step" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_stepteam" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer NOT NULL, "on_call" bool NOT NULL, "step_id" bigint NOT NULL REFERENCES "inbox_step" ("id") DEFERRABLE INITIALLY DEFERRED, "team_id" text NOT NULL REFERENCES "inbox_team" ("name") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "inbox_submission" ("digest" text NOT NULL PRIMARY KEY, "reply" text NOT NULL, "last_event" bigint NOT NULL, "expires_at" datetime NOT NULL);
CREATE TABLE "inbox_team" ("name" text NOT NULL PRIMARY KEY, "position" real NOT NULL, "revision" text NOT NULL, "hours" text NULL, "rota" text NULL);
CREATE TABLE "inbox_teammember" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "team_id" text NOT NULL REFERENCES "inbox_team" ("name") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_membership" UNIQUE ("team_id", "person_id"));
CREATE TABLE "inbox_throttle" ("key" text NOT NULL PRIMARY KEY, "count" integer NOT NULL, "ends_at" datetime NOT NULL);
CREATE TABLE "inbox_upstream" ("name" text NOT NULL PRIMARY KEY, "position" real NOT NULL, "revision" text NOT NULL, "secrets" text NOT NULL, "agents" text NULL, "open_to_members" bool NOT NULL, "hold_seconds" real NOT NULL, "timeout_seconds" real NOT NULL);
CREATE TABLE "inbox_vote" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL, "person_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "request_id" char(32) NOT NULL REFERENCES "inbox_request" ("id") DEFERRABLE INITIALLY DEFERRED, "comment" text NOT NULL, "by_passkey" bool NOT NULL, CONSTRAINT "one_vote" UNIQUE ("request_id", "person_id"));
CREATE TABLE "mfa_authenticator" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "type" varchar(20) NOT NULL, "data" text NOT NULL CHECK ((JSON_VALID("data") OR "data" IS NULL)), "user_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "created_at" datetime NOT NULL, "last_used_at" datetime NULL);
CREATE TABLE "socialaccount_socialaccount" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "provider" varchar(200) NOT NULL, "uid" varchar(191) NOT NULL, "last_login" datetime NOT NULL, "date_joined" datetime NOT NULL, "user_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED, "extra_data" text NOT NULL CHECK ((JSON_VALID("extra_data") OR "extra_data" IS NULL)));
CREATE TABLE "socialaccount_socialapp" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "provider" varchar(30) NOT NULL, "name" varchar(40) NOT NULL, "client_id" varchar(191) NOT NULL, "secret" varchar(191) NOT NULL, "key" varchar(191) NOT NULL, "provider_id" varchar(200) NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)));
CREATE TABLE "socialaccount_socialtoken" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "token" text NOT NULL, "token_secret" text NOT NULL, "expires_at" datetime NULL, "account_id" integer NOT NULL REFERENCES "socialaccount_socialaccount" ("id") DEFERRABLE INITIALLY DEFERRED, "app_id" integer NULL REFERENCES "socialaccount_socialapp" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "usersessions_usersession" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "created_at" datetime NOT NULL, "ip" char(39) NOT NULL, "last_seen_at" datetime NOT NULL, "session_key" varchar(40) NOT NULL UNIQUE, "user_agent" varchar(200) NOT NULL, "data" text NOT NULL CHECK ((JSON_VALID("data") OR "data" IS NULL)), "user_id" bigint NOT NULL REFERENCES "inbox_person" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE INDEX "account_emailaddress_email_03be32b2" ON "account_emailaddress" ("email");
CREATE INDEX "account_emailaddress_user_id_2c513194" ON "account_emailaddress" ("user_id");
CREATE UNIQUE INDEX "account_emailaddress_user_id_email_987c8728_uniq" ON "account_emailaddress" ("user_id", "email");
CREATE UNIQUE INDEX "unique_primary_email" ON "account_emailaddress" ("user_id", "primary") WHERE "primary";
CREATE UNIQUE INDEX "unique_verified_email" ON "account_emailaddress" ("email") WHERE "verified";
CREATE INDEX "account_emailconfirmation_email_address_id_5b7f8c58" ON "account_emailconfirmation" ("email_address_id");
CREATE INDEX "askhuman_cache_expires" ON "askhuman_cache" ("expires");
CREATE INDEX "auth_group_permissions_group_id_b120cbf9" ON "auth_group_permissions" ("group_id");
CREATE UNIQUE INDEX "auth_group_permissions_group_id_permission_id_0cd325b0_uniq" ON "auth_group_permissions" ("group_id", "permission_id");
CREATE INDEX "auth_group_permissions_permission_id_84c5c92e" ON "auth_group_permissions" ("permission_id");
CREATE INDEX "auth_permission_content_type_id_2f476e4b" ON "auth_permission" ("content_type_id");
CREATE UNIQUE INDEX "auth_permission_content_type_id_codename_01ab375a_uniq" ON "auth_permission" ("content_type_id", "codename");
CREATE INDEX "axes_accessattempt_ip_address_10922d9c" ON "axes_accessattempt" ("ip_address");
CREATE INDEX "axes_accessattempt_user_agent_ad89678b" ON "axes_accessattempt" ("user_agent");
CREATE INDEX "axes_accessattempt_username_3f2d4ca0" ON "axes_accessattempt" ("username");
CREATE UNIQUE INDEX "axes_accessattempt_username_ip_address_user_agent_8ea22282_uniq" ON "axes_accessattempt" ("username", "ip_address", "user_agent");
CREATE INDEX "axes_accessfailurelog_ip_address_2e9f5a7f" ON "axes_accessfailurelog" ("ip_address");
CREATE INDEX "axes_accessfailurelog_user_agent_ea145dda" ON "axes_accessfailurelog" ("user_agent");
CREATE INDEX "axes_accessfailurelog_username_a8b7e8a4" ON "axes_accessfailurelog" ("username");
CREATE INDEX "axes_accesslog_ip_address_86b417e5" ON "axes_accesslog" ("ip_address");
CREATE INDEX "axes_accesslog_user_agent_0e659004" ON "axes_accesslog" ("user_agent");
CREATE INDEX "axes_accesslog_username_df93064b" ON "axes_accesslog" ("username");
CREATE UNIQUE INDEX "django_content_type_app_label_model_76bd3d3b_uniq" ON "django_content_type" ("app_label", "model");
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
CREATE INDEX "inbox_agent_owner_id_56c78157" ON "inbox_agent" ("owner_id");
CREATE INDEX "inbox_agent_team_id_b544c46f" ON "inbox_agent" ("team_id");
CREATE INDEX "assignment_person" ON "inbox_assignment" ("person_id", "request_id");
CREATE INDEX "inbox_attachment_agent_id_90c579f9" ON "inbox_attachment" ("agent_id");
CREATE INDEX "inbox_attachment_touched_at_2edae5fc" ON "inbox_attachment" ("touched_at");
CREATE INDEX "inbox_attachmentuse_attachment_id_d6fd379c" ON "inbox_attachmentuse" ("attachment_id");
CREATE INDEX "inbox_attachmentuse_request_id_e443c67a" ON "inbox_attachmentuse" ("request_id");
CREATE INDEX "inbox_callnote_created_at_bf8a1395" ON "inbox_callnote" ("created_at");
CREATE INDEX "inbox_callnote_key_1a1ddc2c" ON "inbox_callnote" ("key");
CREATE INDEX "daily_count_person" ON "inbox_dailycount" ("person_id", "day");
CREATE INDEX "inbox_dailycount_day_526d190e" ON "inbox_dailycount" ("day");
CREATE INDEX "delivery_digest" ON "inbox_delivery" ("digest_id") WHERE "digest_id" IS NOT NULL;
CREATE INDEX "delivery_finished" ON "inbox_delivery" ("channel", "finished_at") WHERE "finished_at" IS NOT NULL;
CREATE INDEX "delivery_lanes" ON "inbox_delivery" ("channel", "lane", "priority", "give_up_at", "due_at") WHERE "due_at" IS NOT NULL;
CREATE INDEX "delivery_message" ON "inbox_delivery" ("message_key") WHERE "message_key" IS NOT NULL;
CREATE INDEX "delivery_queue" ON "inbox_delivery" ("channel", "priority", "give_up_at", "due_at") WHERE "due_at" IS NOT NULL;
CREATE INDEX "inbox_delivery_request_id_9737e02f" ON "inbox_delivery" ("request_id");
CREATE INDEX "inbox_device_person_id_cae34eeb" ON "inbox_device" ("person_id");
CREATE INDEX "inbox_directorygroup_created_at_4c8c17b6" ON "inbox_directorygroup" ("created_at");
CREATE INDEX "inbox_directorygroup_external_id_24ca6bbd" ON "inbox_directorygroup" ("external_id");
CREATE INDEX "inbox_directorymember_user_id_4bc2946c" ON "inbox_directorymember" ("user_id");
CREATE INDEX "inbox_directoryuser_created_at_8e94a82a" ON "inbox_directoryuser" ("created_at");
CREATE INDEX "inbox_directoryuser_external_id_2c301e26" ON "inbox_directoryuser" ("external_id");
CREATE INDEX "event_actor_newest" ON "inbox_event" ("actor", "at");
CREATE TRIGGER event_append_only BEFORE UPDATE ON inbox_event
        BEGIN SELECT RAISE(ABORT, 'The audit trail is append-only.'); END;
CREATE INDEX "event_newest" ON "inbox_event" ("at");
CREATE INDEX "event_type_newest" ON "inbox_event" ("type", "at");
CREATE INDEX "inbox_event_request_id_1572f940" ON "inbox_event" ("request_id");
CREATE INDEX "inbox_grant_agent_id_525a1e10" ON "inbox_grant" ("agent_id");
CREATE INDEX "inbox_grant_expires_at_20a521ce" ON "inbox_grant" ("expires_at");
CREATE INDEX "inbox_grant_person_id_8328b17e" ON "inbox_grant" ("person_id");
CREATE INDEX "inbox_key_agent_id_2d061cd8" ON "inbox_key" ("agent_id");
CREATE INDEX "mark_person" ON "inbox_mark" ("person_id", "until");
CREATE INDEX "inbox_message_about_id_50fcb7e6" ON "inbox_message" ("about_id");
CREATE INDEX "inbox_message_person_id_3348aee3" ON "inbox_message" ("person_id");
CREATE INDEX "message_chat" ON "inbox_message" ("agent_id", "conversation", "sequence");
CREATE INDEX "message_due" ON "inbox_message" ("agent_id", "sequence") WHERE ("author" = 'person' AND "received_at" IS NULL);
CREATE UNIQUE INDEX "message_idempotent" ON "inbox_message" ("agent_id", "author", "idempotency_key") WHERE "idempotency_key" IS NOT NULL;
CREATE INDEX "message_newest" ON "inbox_message" ("created_at");
CREATE INDEX "inbox_oauthclient_created_at_bcf38c51" ON "inbox_oauthclient" ("created_at");
CREATE INDEX "inbox_oauthgrant_client_id_b8e18b85" ON "inbox_oauthgrant" ("client_id");
CREATE INDEX "inbox_person_stand_in_id_abbd056b" ON "inbox_person" ("stand_in_id");
CREATE INDEX "person_away" ON "inbox_person" ("away_until") WHERE "away_until" IS NOT NULL;
CREATE INDEX "request_agent_newest" ON "inbox_request" ("agent_id", "created_at", "id");
CREATE INDEX "request_chat" ON "inbox_request" ("agent_id", "conversation", "created_at") WHERE "conversation" IS NOT NULL;
CREATE INDEX "request_chat_newest" ON "inbox_request" ("created_at", "id") WHERE "conversation" IS NOT NULL;
CREATE INDEX "request_follows" ON "inbox_request" ("follows") WHERE "follows" IS NOT NULL;
CREATE UNIQUE INDEX "request_idempotent" ON "inbox_request" ("agent_id", "idempotency_key") WHERE "idempotency_key" IS NOT NULL;
CREATE INDEX "request_inbox" ON "inbox_request" ("agent_id", "action_name", "route_name", "urgency", "expires_at", "created_at", "id", "assigned", "unanswerable") WHERE "settled_at" IS NULL;
CREATE INDEX "request_kind" ON "inbox_request" ("kind", "settled_at", "id") WHERE "settled_at" IS NOT NULL;
CREATE INDEX "request_newest" ON "inbox_request" ("created_at", "id");
CREATE INDEX "request_open" ON "inbox_request" ("expires_at") WHERE "settled_at" IS NULL;
CREATE INDEX "request_remind" ON "inbox_request" ("next_reminder_at") WHERE "next_reminder_at" IS NOT NULL;
CREATE INDEX "request_settled" ON "inbox_request" ("settled_at", "id") WHERE "settled_at" IS NOT NULL;
CREATE INDEX "request_step_due" ON "inbox_request" ("next_step_at") WHERE "next_step_at" IS NOT NULL;
CREATE INDEX "request_unanswered" ON "inbox_request" ("status", "settled_at", "id") WHERE (NOT ("settled_at" IS NULL) AND NOT ("status" = 'answered'));
CREATE INDEX "request_unindexed" ON "inbox_request" ("created_at") WHERE NOT ("indexed_as" = ("status"));
CREATE INDEX "response_grant" ON "inbox_response" ("grant_id") WHERE "grant_id" IS NOT NULL;
CREATE INDEX "inbox_rule_route_id_a9b8216b" ON "inbox_rule" ("route_id");
CREATE INDEX "search_outdated" ON "inbox_searchtext" ("created_at") WHERE "outdated";
CREATE INDEX "wording_newest" ON "inbox_searchtext" ("created_at", "request_id");
CREATE INDEX "inbox_signinlink_person_id_133a78c0" ON "inbox_signinlink" ("person_id");
CREATE INDEX "inbox_step_route_id_27e2ac23" ON "inbox_step" ("route_id");
CREATE INDEX "inbox_stepchannel_channel_id_2ed01062" ON "inbox_stepchannel" ("channel_id");
CREATE INDEX "inbox_stepchannel_step_id_603722d2" ON "inbox_stepchannel" ("step_id");
CREATE INDEX "inbox_stepperson_person_id_e10ab8d0" ON "inbox_stepperson" ("person_id");
CREATE INDEX "inbox_stepperson_step_id_90f9a7c2" ON "inbox_stepperson" ("step_id");
CREATE INDEX "inbox_stepteam_step_id_17c8f96b" ON "inbox_stepteam" ("step_id");
CREATE INDEX "inbox_stepteam_team_id_e9f20274" ON "inbox_stepteam" ("team_id");
CREATE INDEX "inbox_submission_expires_at_ea6396c7" ON "inbox_submission" ("expires_at");
CREATE INDEX "inbox_teammember_person_id_a2ef970b" ON "inbox_teammember" ("person_id");
CREATE INDEX "inbox_throttle_ends_at_47f55b24" ON "inbox_throttle" ("ends_at");
CREATE INDEX "inbox_vote_person_id_42ca1cef" ON "inbox_vote" ("person_id");
CREATE INDEX "mfa_authenticator_user_id_0c3a50c0" ON "mfa_authenticator" ("user_id");
CREATE UNIQUE INDEX "unique_authenticator_type" ON "mfa_authenticator" ("user_id", "type") WHERE "type" IN ('totp', 'recovery_codes');
CREATE UNIQUE INDEX "socialaccount_socialaccount_provider_uid_fc810c6e_uniq" ON "socialaccount_socialaccount" ("provider", "uid");
CREATE INDEX "socialaccount_socialaccount_user_id_8146e70c" ON "socialaccount_socialaccount" ("user_id");
CREATE INDEX "socialaccount_socialtoken_account_id_951f210e" ON "socialaccount_socialtoken" ("account_id");
CREATE INDEX "socialaccount_socialtoken_app_id_636a42d7" ON "socialaccount_socialtoken" ("app_id");
CREATE UNIQUE INDEX "socialaccount_socialtoken_app_id_account_id_fca4e0ac_uniq" ON "socialaccount_socialtoken" ("app_id", "account_id");
CREATE INDEX "usersessions_usersession_user_id_af5e0a6d" ON "usersessions_usersession" ("user_id");
INSERT INTO django_migrations (app, name, applied) VALUES
('account', '0001_initial', CURRENT_TIMESTAMP),
('account', '0002_email_max_length', CURRENT_TIMESTAMP),
('account', '0003_alter_emailaddress_create_unique_verified_email', CURRENT_TIMESTAMP),
('account', '0004_alter_emailaddress_drop_unique_email', CURRENT_TIMESTAMP),
('account', '0005_emailaddress_idx_upper_email', CURRENT_TIMESTAMP),
('account', '0006_emailaddress_lower', CURRENT_TIMESTAMP),
('account', '0007_emailaddress_idx_email', CURRENT_TIMESTAMP),
('account', '0008_emailaddress_unique_primary_email_fixup', CURRENT_TIMESTAMP),
('account', '0009_emailaddress_unique_primary_email', CURRENT_TIMESTAMP),
('auth', '0001_initial', CURRENT_TIMESTAMP),
('auth', '0002_alter_permission_name_max_length', CURRENT_TIMESTAMP),
('auth', '0003_alter_user_email_max_length', CURRENT_TIMESTAMP),
('auth', '0004_alter_user_username_opts', CURRENT_TIMESTAMP),
('auth', '0005_alter_user_last_login_null', CURRENT_TIMESTAMP),
('auth', '0006_require_contenttypes_0002', CURRENT_TIMESTAMP),
('auth', '0007_alter_validators_add_error_messages', CURRENT_TIMESTAMP),
('auth', '0008_alter_user_username_max_length', CURRENT_TIMESTAMP),
('auth', '0009_alter_user_last_name_max_length', CURRENT_TIMESTAMP),
('auth', '0010_alter_group_name_max_length', CURRENT_TIMESTAMP),
('auth', '0011_update_proxy_permissions', CURRENT_TIMESTAMP),
('auth', '0012_alter_user_first_name_max_length', CURRENT_TIMESTAMP),
('axes', '0001_initial', CURRENT_TIMESTAMP),
('axes', '0002_auto_20151217_2044', CURRENT_TIMESTAMP),
('axes', '0003_auto_20160322_0929', CURRENT_TIMESTAMP),
('axes', '0004_auto_20181024_1538', CURRENT_TIMESTAMP),
('axes', '0005_remove_accessattempt_trusted', CURRENT_TIMESTAMP),
('axes', '0006_remove_accesslog_trusted', CURRENT_TIMESTAMP),
('axes', '0007_alter_accessattempt_unique_together', CURRENT_TIMESTAMP),
('axes', '0008_accessfailurelog', CURRENT_TIMESTAMP),
('axes', '0009_add_session_hash', CURRENT_TIMESTAMP),
('axes', '0010_accessattemptexpiration', CURRENT_TIMESTAMP),
('contenttypes', '0001_initial', CURRENT_TIMESTAMP),
('contenttypes', '0002_remove_content_type_name', CURRENT_TIMESTAMP),
('inbox', '0001_initial', CURRENT_TIMESTAMP),
('inbox', '0002_beyond_the_models', CURRENT_TIMESTAMP),
('inbox', '0003_new_tables', CURRENT_TIMESTAMP),
('inbox', '0004_move_configuration', CURRENT_TIMESTAMP),
('inbox', '0005_fill_new_columns', CURRENT_TIMESTAMP),
('inbox', '0006_finish_tables', CURRENT_TIMESTAMP),
('mfa', '0001_initial', CURRENT_TIMESTAMP),
('mfa', '0002_authenticator_timestamps', CURRENT_TIMESTAMP),
('mfa', '0003_authenticator_type_uniq', CURRENT_TIMESTAMP),
('sessions', '0001_initial', CURRENT_TIMESTAMP),
('socialaccount', '0001_initial', CURRENT_TIMESTAMP),
('socialaccount', '0002_token_max_lengths', CURRENT_TIMESTAMP),
('socialaccount', '0003_extra_data_default_dict', CURRENT_TIMESTAMP),
('socialaccount', '0004_app_provider_id_settings', CURRENT_TIMESTAMP),
('socialaccount', '0005_socialtoken_nullable_app', CURRENT_TIMESTAMP),
('socialaccount', '0006_alter_socialaccount_extra_data', CURRENT_TIMESTAMP),
('usersessions', '0001_initial', CURRENT_TIMESTAMP);
