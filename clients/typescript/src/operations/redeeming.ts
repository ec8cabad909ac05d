/** Spends an approval on the action that is about to run. */

import { checkArguments } from "../arguments.js";
import { AskHumanError } from "../errors.js";
import { canonical, parse, parseVerbatim, stringify } from "../json.js";
import { requestPath, type Transport } from "../transport.js";
import type { KeyedOptions, Request } from "../types.js";

export async function redeem(
  transport: Transport,
  id: string | Request,
  action: { name: string; arguments: object },
  { signal, idempotencyKey }: KeyedOptions,
): Promise<Request> {
  checkArguments(action.arguments);
  // By default new for each use, so that only this call's own retries can succeed again.
  const key = idempotencyKey ?? crypto.randomUUID();
  const spend = (body: object) =>
    transport.send<Request>(requestPath(id, "/redeem"), { body, key, signal });
  const meant = canonical(action.arguments);
  try {
    return await spend(action);
  } catch (error) {
    if (!(error instanceof AskHumanError && error.code === "action_mismatch")) throw error;
    // The server tells 10.0 from 10, and JavaScript cannot. If that is all, use its spelling.
    const stored = await transport.send<Request>(requestPath(id), { parse: parseVerbatim, signal });
    const approved = stored.response?.arguments ?? null;
    if (canonical(parse(stringify(approved))) !== meant) throw error;
    return spend({ name: action.name, arguments: approved });
  }
}
