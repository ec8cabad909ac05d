// Written by `make generate`. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description The tool call that an approval is bound to. */
        Action: {
            name: string;
            /** @default {} */
            arguments: {
                [key: string]: unknown;
            };
            /**
             * @description The person may edit the arguments.
             * @default false
             */
            editable: boolean;
            /** @description A JSON Schema that edited arguments must meet. */
            schema: {
                [key: string]: unknown;
            } | null;
            /** @description Changes with the tool's meaning. A standing approval holds for one. */
            version: string | null;
        };
        ActionInput: {
            name: string;
            /** @default {} */
            arguments?: {
                [key: string]: unknown;
            };
            /**
             * @description The person may edit the arguments.
             * @default false
             */
            editable?: boolean;
            /** @description A JSON Schema that edited arguments must meet. */
            schema?: {
                [key: string]: unknown;
            } | null;
            /** @description Changes with the tool's meaning. A standing approval holds for one. */
            version?: string | null;
        };
        /** @description What an agent says. It names its conversation, or the message that it answers. */
        AgentMessage: {
            /** @description Markdown. */
            text: string;
            conversation?: string | null;
            /** @description Also acknowledges it. */
            reply_to?: string | null;
        };
        /** @description The one answer that a request got. A rejection is falsy. */
        Answer: {
            request_id: string;
            answer: string;
            selected_option: string | null;
            approved: boolean | null;
            data: unknown;
            /** @description On an approved action, what may run. */
            arguments: {
                [key: string]: unknown;
            } | null;
            /**
             * @description A person changed the arguments on purpose.
             * @default false
             */
            edited: boolean;
            respondent: string;
            /**
             * @description Everyone whose approval counted.
             * @default []
             */
            approvers: string[];
            source: string;
            verified: boolean;
            /** @description The rejected request that this one repeats; nobody was asked again. */
            repeat_of: string | null;
            /** @description The standing approval that passed it. */
            grant_id: string | null;
            /** Format: date-time */
            timestamp: string;
        };
        Attachment: {
            id: string;
            name: string;
            size: number;
        };
        BatchItem: {
            question: string;
            /**
             * @default ask
             * @enum {string}
             */
            kind?: "ask" | "clarification" | "decision" | "approval" | "expertise" | "verification" | "exception" | "notification";
            /**
             * @description Markdown, shown under the question.
             * @default
             */
            context?: string;
            /** @default [] */
            options?: string[];
            /**
             * @description The person may answer in their own words.
             * @default false
             */
            allow_other?: boolean;
            /** @description A route alias; null for the default route. */
            recipient?: string | null;
            /**
             * @default normal
             * @enum {string}
             */
            urgency?: "low" | "normal" | "high";
            /**
             * @description Null means no deadline.
             * @default 86400
             */
            timeout_seconds?: number | null;
            /** @description The agent's name for a run or chat. */
            conversation?: string | null;
            /**
             * @description Returned untouched, never shown to the person.
             * @default {}
             */
            metadata?: {
                [key: string]: unknown;
            };
            /** @description A JSON Schema for a typed answer. */
            form?: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Ids of uploaded files.
             * @default []
             */
            attachments?: string[];
            callback_url?: string | null;
            /** @description The address of the known person whom the agent works for. */
            requested_by?: string | null;
            action?: components["schemas"]["ActionInput"] | null;
            /** @description The id of the request that this one revises. */
            follows?: string | null;
            /** @description As the Idempotency-Key of a single question. */
            idempotency_key?: string | null;
        };
        Cancellation: {
            by: ("agent" | "person" | "system") | (string & {});
            /** @default  */
            reason: string;
            /**
             * @description A person sent it back, and `reason` is their question.
             * @default false
             */
            question: boolean;
        };
        Delivery: {
            channel: string;
            status: ("pending" | "sending" | "delivered" | "failed" | "skipped") | (string & {});
            attempts: number;
            error: string | null;
        };
        Error: {
            /** @description One sentence that names the field or cause. */
            detail: string;
            code: string;
        };
        /** @description Something said in a conversation that is neither a request nor its answer. */
        Message: {
            id: string;
            /** @description Rises with each of this agent's messages, with gaps. */
            sequence: number;
            conversation: string;
            /** @enum {string} */
            author: "person" | "agent";
            /** @description The person's email or given name, or the agent's name. */
            sender: string;
            verified: boolean;
            text: string;
            /**
             * @description The person ended the conversation.
             * @default false
             */
            ends: boolean;
            reply_to: string | null;
            /** Format: date-time */
            created_at: string;
        };
        MessageBatch: {
            items: components["schemas"]["Message"][];
            /** @description Send it as `after` once these are dealt with. */
            next_after: number;
        };
        /** @description What an agent asks. */
        Question: {
            question: string;
            /**
             * @default ask
             * @enum {string}
             */
            kind?: "ask" | "clarification" | "decision" | "approval" | "expertise" | "verification" | "exception" | "notification";
            /**
             * @description Markdown, shown under the question.
             * @default
             */
            context?: string;
            /** @default [] */
            options?: string[];
            /**
             * @description The person may answer in their own words.
             * @default false
             */
            allow_other?: boolean;
            /** @description A route alias; null for the default route. */
            recipient?: string | null;
            /**
             * @default normal
             * @enum {string}
             */
            urgency?: "low" | "normal" | "high";
            /**
             * @description Null means no deadline.
             * @default 86400
             */
            timeout_seconds?: number | null;
            /** @description The agent's name for a run or chat. */
            conversation?: string | null;
            /**
             * @description Returned untouched, never shown to the person.
             * @default {}
             */
            metadata?: {
                [key: string]: unknown;
            };
            /** @description A JSON Schema for a typed answer. */
            form?: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Ids of uploaded files.
             * @default []
             */
            attachments?: string[];
            callback_url?: string | null;
            /** @description The address of the known person whom the agent works for. */
            requested_by?: string | null;
            action?: components["schemas"]["ActionInput"] | null;
            /** @description The id of the request that this one revises. */
            follows?: string | null;
        };
        QuestionBatch: {
            items: components["schemas"]["BatchItem"][];
        };
        Recipient: {
            name: string;
            description: string;
        };
        RecipientList: {
            items: components["schemas"]["Recipient"][];
        };
        /** @description The call that is about to run. */
        Redemption: {
            name: string;
            /** @default {} */
            arguments?: {
                [key: string]: unknown;
            };
        };
        /** @description A question and what has become of it. */
        Request: {
            question: string;
            /**
             * @default ask
             * @enum {string}
             */
            kind: "ask" | "clarification" | "decision" | "approval" | "expertise" | "verification" | "exception" | "notification";
            /**
             * @description Markdown, shown under the question.
             * @default
             */
            context: string;
            /** @default [] */
            options: string[];
            /**
             * @description The person may answer in their own words.
             * @default false
             */
            allow_other: boolean;
            /** @description A route alias; null for the default route. */
            recipient: string | null;
            /**
             * @default normal
             * @enum {string}
             */
            urgency: "low" | "normal" | "high";
            /**
             * @description Null means no deadline.
             * @default 86400
             */
            timeout_seconds: number | null;
            /** @description The agent's name for a run or chat. */
            conversation: string | null;
            /**
             * @description Returned untouched, never shown to the person.
             * @default {}
             */
            metadata: {
                [key: string]: unknown;
            };
            /** @description A JSON Schema for a typed answer. */
            form: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Ids of uploaded files.
             * @default []
             */
            attachments: string[];
            callback_url: string | null;
            /** @description The address of the known person whom the agent works for. */
            requested_by: string | null;
            id: string;
            status: ("pending" | "answered" | "expired" | "cancelled" | "notified") | (string & {});
            /** @default  */
            agent: string;
            action: components["schemas"]["Action"] | null;
            /** Format: date-time */
            created_at: string;
            expires_at: string | null;
            response: components["schemas"]["Answer"] | null;
            cancellation: components["schemas"]["Cancellation"] | null;
            /** @default [] */
            deliveries: components["schemas"]["Delivery"][];
            /**
             * @description Nobody who can answer has been told.
             * @default false
             */
            unreached: boolean;
            /**
             * @description How many people must approve.
             * @default 1
             */
            quorum: number;
            redeemed_at: string | null;
            /** @description The approval was taken back unspent. */
            revoked_at: string | null;
            /** @description The id of the request that this one revises. */
            follows: string | null;
        };
        RequestBatch: {
            /** @description In the order of the questions. */
            items: components["schemas"]["Request"][];
        };
        RequestPage: {
            items: components["schemas"]["Request"][];
            next_cursor: string | null;
        };
        Transcript: {
            name: string;
            /** @description A person ended it, and nobody has written since. */
            ended: boolean;
            items: components["schemas"]["Turn"][];
            /** @description Leads to earlier turns. */
            next_cursor: string | null;
        };
        /** @description Holds one of the two. */
        Turn: {
            request: components["schemas"]["Request"] | null;
            message: components["schemas"]["Message"] | null;
        };
        WithdrawnRequests: {
            items: components["schemas"]["Request"][];
            next_cursor: string | null;
            /**
             * @description Of all that this call withdrew, oldest first.
             * @default []
             */
            ids: string[];
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
