export { AskHuman, type CancelOptions, type Gated } from "./client.js";
export { AskHumanError, HumanCancelled, HumanRejected, HumanTimeout } from "./errors.js";
export type { MessagesOptions } from "./operations/conversations.js";
export type { Approval, AuthorizeOptions, GateOptions } from "./operations/gate.js";
export type { ToolResult } from "./results.js";
export type { StandardSchema } from "./schemas.js";
export {
  type DefinitionOptions,
  handleTool,
  type ToolFormat,
  type ToolOptions,
  toolDefinitions,
} from "./tools.js";
export type { ClientOptions } from "./transport.js";
export type * from "./types.js";
export { verifyWebhook, type WebhookEvent } from "./webhooks.js";
