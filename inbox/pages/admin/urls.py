from django.urls import URLPattern, path, re_path
from django.views.generic import RedirectView

from inbox.pages.admin import channels, gateway, lifetimes, listing, routes, rules
from inbox.pages.admin.accounts import agents, people, provisioning, sso, teams
from inbox.pages.admin.reports import audit, audit_feed, insights
from inbox.pages.guards import View, admins_and_auditors, admins_only, signed_in


def _settings(route: str, view: View, name: str) -> URLPattern:
    return path(f"settings{route}", admins_only(view), name=name)


# A channel, route or rule is named in the query, since a name may be anything, even `new`.
urlpatterns = [
    _settings("", RedirectView.as_view(pattern_name="settings_channels"), "settings"),
    _settings("/channels", channels.channel_list, "settings_channels"),
    _settings("/channels/new", channels.new_channel, "settings_new_channel"),
    _settings("/channels/edit", channels.channel, "settings_channel"),
    _settings("/routes", routes.route_list, "settings_routes"),
    _settings("/routes/edit", routes.route, "settings_route"),
    _settings("/people", people.people_list, "settings_people"),
    _settings("/people/new", people.new_person, "settings_new_person"),
    _settings("/people/suggest", listing.suggest_people, "settings_suggest_people"),
    _settings("/people/<int:person_id>", people.person, "settings_person"),
    _settings("/teams", teams.team_list, "settings_teams"),
    _settings("/teams/edit", teams.team, "settings_team"),
    _settings("/teams/suggest", listing.suggest_teams, "settings_suggest_teams"),
    _settings("/provisioning", provisioning.provisioning, "settings_provisioning"),
    _settings("/agents", agents.agent_list, "settings_agents"),
    _settings("/agents/<int:agent_id>", agents.agent, "settings_agent"),
    _settings("/rules", rules.rule_list, "settings_rules"),
    _settings("/rules/edit", rules.rule, "settings_rule"),
    _settings("/sso", sso.page, "settings_sso"),
    _settings("/gateway", gateway.upstream_list, "settings_gateway"),
    _settings("/gateway/edit", gateway.upstream, "settings_upstream"),
    _settings("/gateway/tools", gateway.tools, "settings_upstream_tools"),
    _settings("/audit-feed", audit_feed.audit_feed, "settings_audit_feed"),
    _settings("/lifetimes", lifetimes.lifetimes, "settings_lifetimes"),
    path("audit", admins_and_auditors(audit.audit_page), name="audit"),
    re_path(
        r"^audit/export\.(?P<extension>csv|jsonl)$",
        admins_and_auditors(audit.export),
        name="audit_export",
    ),
    path("insights", signed_in(insights.insights_page), name="insights"),
    path("insights/always-approved", admins_only(insights.always_approved), name="insights_drafts"),
]
