// A real OpenID provider on loopback: node provider.js PORT REDIRECT_URL. Anyone may sign in, with
// any password, and is in the group "payments".

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, redirectUrl] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "askhuman", client_secret: "a-secret", redirect_uris: [redirectUrl], token_endpoint_auth_method: "client_secret_post" }],
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  pkce: { required: () => true },
  // Its own pages load fonts from the internet.
  features: { devInteractions: { enabled: false } },
  findAccount: (_, email) => ({
    accountId: email,
    claims: () => ({ sub: email, email, email_verified: true, groups: ["payments"] }),
  }),
});

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(
      '<link rel="icon" href="data:,"><form method="post"><input name="email" aria-label="Work address"><button>Next</button></form>',
    );
  }
  const accountId = new URLSearchParams(await text(request)).get("email");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
createServer((request, response) =>
  request.url.startsWith("/interaction/") ? interact(request, response) : serve(request, response),
).listen(port, "127.0.0.1");
