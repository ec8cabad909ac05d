"""The people of these tests, and what they are asked."""

A, B = "a@example.com", "b@example.com"
PEOPLE = [{"email": A, "phone": "+12025550102"}, {"email": B, "phone": "+12025550103"}]


def action(name="issue_refund", /, **arguments):
    return {"kind": "approval", "action": {"name": name, "arguments": arguments}}


def statuses(agent, request):
    return [one["status"] for one in agent.read(request)["deliveries"]]
