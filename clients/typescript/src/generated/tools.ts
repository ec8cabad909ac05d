// Written by `make generate`. Do not edit.

export const DEFINITIONS = {
  "openai": [
    {
      "type": "function",
      "name": "ask_human",
      "description": "Ask a person for information, a decision or an approval that you should not guess. Returns at once, usually with status pending and an id: then call wait_for_human. Ask each question only once.",
      "parameters": {
        "type": "object",
        "properties": {
          "question": {
            "type": "string",
            "description": "One clear question. The person cannot see your conversation."
          },
          "kind": {
            "anyOf": [
              {
                "type": "string",
                "enum": [
                  "ask",
                  "clarification",
                  "decision",
                  "approval",
                  "expertise",
                  "verification",
                  "exception",
                  "notification"
                ]
              },
              {
                "type": "null"
              }
            ],
            "description": "approval gives a strict yes or no, decision needs options, and notification takes no answer. The others take free text. The default is ask, or approval with an action."
          },
          "context": {
            "anyOf": [
              {
                "type": "string"
              },
              {
                "type": "null"
              }
            ],
            "description": "Markdown: what they need in order to answer, and what you recommend."
          },
          "options": {
            "anyOf": [
              {
                "type": "array",
                "items": {
                  "type": "string"
                }
              },
              {
                "type": "null"
              }
            ],
            "description": "Up to 20 choices; they may also write their own. Not for approvals."
          },
          "action": {
            "anyOf": [
              {
                "type": "object",
                "properties": {
                  "name": {
                    "type": "string",
                    "description": "The tool or command that you would run."
                  },
                  "arguments": {
                    "type": "string",
                    "description": "Its exact arguments. A JSON object, written as a string."
                  }
                },
                "required": [
                  "name",
                  "arguments"
                ],
                "additionalProperties": false
              },
              {
                "type": "null"
              }
            ],
            "description": "For an approval: exactly what would run. They may edit the arguments."
          },
          "recipient": {
            "anyOf": [
              {
                "type": "string"
              },
              {
                "type": "null"
              }
            ],
            "description": "A configured alias, not an address. Leave it out for the usual person."
          },
          "urgency": {
            "anyOf": [
              {
                "type": "string",
                "enum": [
                  "low",
                  "normal",
                  "high"
                ]
              },
              {
                "type": "null"
              }
            ],
            "description": "The default is normal."
          },
          "timeout_seconds": {
            "anyOf": [
              {
                "type": "number"
              },
              {
                "type": "null"
              }
            ],
            "description": "How long the question stays open. The default is a day."
          },
          "conversation": {
            "anyOf": [
              {
                "type": "string"
              },
              {
                "type": "null"
              }
            ],
            "description": "A name for your task, the same in all of your questions about it."
          },
          "follows": {
            "anyOf": [
              {
                "type": "string"
              },
              {
                "type": "null"
              }
            ],
            "description": "The id of your earlier request that this one revises, if it was sent back."
          }
        },
        "required": [
          "question",
          "kind",
          "context",
          "options",
          "action",
          "recipient",
          "urgency",
          "timeout_seconds",
          "conversation",
          "follows"
        ],
        "additionalProperties": false
      },
      "strict": true
    },
    {
      "type": "function",
      "name": "get_human_response",
      "description": "See whether a question from ask_human has been answered, without waiting.",
      "parameters": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          }
        },
        "required": [
          "request_id"
        ],
        "additionalProperties": false
      },
      "strict": true
    },
    {
      "type": "function",
      "name": "wait_for_human",
      "description": "Wait for the answer to a question from ask_human. Returns as soon as there is one, or within 25 seconds with status pending: then call it again. People may take hours.",
      "parameters": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          },
          "seconds": {
            "anyOf": [
              {
                "type": "number"
              },
              {
                "type": "null"
              }
            ],
            "description": "Set it only to wait less long."
          }
        },
        "required": [
          "request_id",
          "seconds"
        ],
        "additionalProperties": false
      },
      "strict": true
    },
    {
      "type": "function",
      "name": "cancel_human_request",
      "description": "Withdraw a question from ask_human whose answer you no longer need.",
      "parameters": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          },
          "reason": {
            "anyOf": [
              {
                "type": "string"
              },
              {
                "type": "null"
              }
            ],
            "description": "Why, for the person."
          }
        },
        "required": [
          "request_id",
          "reason"
        ],
        "additionalProperties": false
      },
      "strict": true
    }
  ],
  "openai-chat": [
    {
      "type": "function",
      "function": {
        "name": "ask_human",
        "description": "Ask a person for information, a decision or an approval that you should not guess. Returns at once, usually with status pending and an id: then call wait_for_human. Ask each question only once.",
        "parameters": {
          "type": "object",
          "properties": {
            "question": {
              "type": "string",
              "description": "One clear question. The person cannot see your conversation."
            },
            "kind": {
              "anyOf": [
                {
                  "type": "string",
                  "enum": [
                    "ask",
                    "clarification",
                    "decision",
                    "approval",
                    "expertise",
                    "verification",
                    "exception",
                    "notification"
                  ]
                },
                {
                  "type": "null"
                }
              ],
              "description": "approval gives a strict yes or no, decision needs options, and notification takes no answer. The others take free text. The default is ask, or approval with an action."
            },
            "context": {
              "anyOf": [
                {
                  "type": "string"
                },
                {
                  "type": "null"
                }
              ],
              "description": "Markdown: what they need in order to answer, and what you recommend."
            },
            "options": {
              "anyOf": [
                {
                  "type": "array",
                  "items": {
                    "type": "string"
                  }
                },
                {
                  "type": "null"
                }
              ],
              "description": "Up to 20 choices; they may also write their own. Not for approvals."
            },
            "action": {
              "anyOf": [
                {
                  "type": "object",
                  "properties": {
                    "name": {
                      "type": "string",
                      "description": "The tool or command that you would run."
                    },
                    "arguments": {
                      "type": "string",
                      "description": "Its exact arguments. A JSON object, written as a string."
                    }
                  },
                  "required": [
                    "name",
                    "arguments"
                  ],
                  "additionalProperties": false
                },
                {
                  "type": "null"
                }
              ],
              "description": "For an approval: exactly what would run. They may edit the arguments."
            },
            "recipient": {
              "anyOf": [
                {
                  "type": "string"
                },
                {
                  "type": "null"
                }
              ],
              "description": "A configured alias, not an address. Leave it out for the usual person."
            },
            "urgency": {
              "anyOf": [
                {
                  "type": "string",
                  "enum": [
                    "low",
                    "normal",
                    "high"
                  ]
                },
                {
                  "type": "null"
                }
              ],
              "description": "The default is normal."
            },
            "timeout_seconds": {
              "anyOf": [
                {
                  "type": "number"
                },
                {
                  "type": "null"
                }
              ],
              "description": "How long the question stays open. The default is a day."
            },
            "conversation": {
              "anyOf": [
                {
                  "type": "string"
                },
                {
                  "type": "null"
                }
              ],
              "description": "A name for your task, the same in all of your questions about it."
            },
            "follows": {
              "anyOf": [
                {
                  "type": "string"
                },
                {
                  "type": "null"
                }
              ],
              "description": "The id of your earlier request that this one revises, if it was sent back."
            }
          },
          "required": [
            "question",
            "kind",
            "context",
            "options",
            "action",
            "recipient",
            "urgency",
            "timeout_seconds",
            "conversation",
            "follows"
          ],
          "additionalProperties": false
        },
        "strict": true
      }
    },
    {
      "type": "function",
      "function": {
        "name": "get_human_response",
        "description": "See whether a question from ask_human has been answered, without waiting.",
        "parameters": {
          "type": "object",
          "properties": {
            "request_id": {
              "type": "string",
              "description": "The id that ask_human returned."
            }
          },
          "required": [
            "request_id"
          ],
          "additionalProperties": false
        },
        "strict": true
      }
    },
    {
      "type": "function",
      "function": {
        "name": "wait_for_human",
        "description": "Wait for the answer to a question from ask_human. Returns as soon as there is one, or within 25 seconds with status pending: then call it again. People may take hours.",
        "parameters": {
          "type": "object",
          "properties": {
            "request_id": {
              "type": "string",
              "description": "The id that ask_human returned."
            },
            "seconds": {
              "anyOf": [
                {
                  "type": "number"
                },
                {
                  "type": "null"
                }
              ],
              "description": "Set it only to wait less long."
            }
          },
          "required": [
            "request_id",
            "seconds"
          ],
          "additionalProperties": false
        },
        "strict": true
      }
    },
    {
      "type": "function",
      "function": {
        "name": "cancel_human_request",
        "description": "Withdraw a question from ask_human whose answer you no longer need.",
        "parameters": {
          "type": "object",
          "properties": {
            "request_id": {
              "type": "string",
              "description": "The id that ask_human returned."
            },
            "reason": {
              "anyOf": [
                {
                  "type": "string"
                },
                {
                  "type": "null"
                }
              ],
              "description": "Why, for the person."
            }
          },
          "required": [
            "request_id",
            "reason"
          ],
          "additionalProperties": false
        },
        "strict": true
      }
    }
  ],
  "anthropic": [
    {
      "name": "ask_human",
      "description": "Ask a person for information, a decision or an approval that you should not guess. Returns at once, usually with status pending and an id: then call wait_for_human. Ask each question only once.",
      "input_schema": {
        "type": "object",
        "properties": {
          "question": {
            "type": "string",
            "description": "One clear question. The person cannot see your conversation."
          },
          "kind": {
            "type": "string",
            "enum": [
              "ask",
              "clarification",
              "decision",
              "approval",
              "expertise",
              "verification",
              "exception",
              "notification"
            ],
            "description": "approval gives a strict yes or no, decision needs options, and notification takes no answer. The others take free text. The default is ask, or approval with an action."
          },
          "context": {
            "type": "string",
            "description": "Markdown: what they need in order to answer, and what you recommend."
          },
          "options": {
            "type": "array",
            "items": {
              "type": "string"
            },
            "description": "Up to 20 choices; they may also write their own. Not for approvals."
          },
          "action": {
            "type": "object",
            "properties": {
              "name": {
                "type": "string",
                "description": "The tool or command that you would run."
              },
              "arguments": {
                "type": "object",
                "description": "Its exact arguments."
              }
            },
            "required": [
              "name",
              "arguments"
            ],
            "additionalProperties": false,
            "description": "For an approval: exactly what would run. They may edit the arguments."
          },
          "recipient": {
            "type": "string",
            "description": "A configured alias, not an address. Leave it out for the usual person."
          },
          "urgency": {
            "type": "string",
            "enum": [
              "low",
              "normal",
              "high"
            ],
            "description": "The default is normal."
          },
          "timeout_seconds": {
            "type": "number",
            "description": "How long the question stays open. The default is a day."
          },
          "conversation": {
            "type": "string",
            "description": "A name for your task, the same in all of your questions about it."
          },
          "follows": {
            "type": "string",
            "description": "The id of your earlier request that this one revises, if it was sent back."
          }
        },
        "required": [
          "question"
        ],
        "additionalProperties": false
      }
    },
    {
      "name": "get_human_response",
      "description": "See whether a question from ask_human has been answered, without waiting.",
      "input_schema": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          }
        },
        "required": [
          "request_id"
        ],
        "additionalProperties": false
      }
    },
    {
      "name": "wait_for_human",
      "description": "Wait for the answer to a question from ask_human. Returns as soon as there is one, or within 25 seconds with status pending: then call it again. People may take hours.",
      "input_schema": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          },
          "seconds": {
            "type": "number",
            "description": "Set it only to wait less long."
          }
        },
        "required": [
          "request_id"
        ],
        "additionalProperties": false
      }
    },
    {
      "name": "cancel_human_request",
      "description": "Withdraw a question from ask_human whose answer you no longer need.",
      "input_schema": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          },
          "reason": {
            "type": "string",
            "description": "Why, for the person."
          }
        },
        "required": [
          "request_id"
        ],
        "additionalProperties": false
      }
    }
  ],
  "gemini": [
    {
      "name": "ask_human",
      "description": "Ask a person for information, a decision or an approval that you should not guess. Returns at once, usually with status pending and an id: then call wait_for_human. Ask each question only once.",
      "parameters": {
        "type": "object",
        "properties": {
          "question": {
            "type": "string",
            "description": "One clear question. The person cannot see your conversation."
          },
          "kind": {
            "type": "string",
            "enum": [
              "ask",
              "clarification",
              "decision",
              "approval",
              "expertise",
              "verification",
              "exception",
              "notification"
            ],
            "description": "approval gives a strict yes or no, decision needs options, and notification takes no answer. The others take free text. The default is ask, or approval with an action."
          },
          "context": {
            "type": "string",
            "description": "Markdown: what they need in order to answer, and what you recommend."
          },
          "options": {
            "type": "array",
            "items": {
              "type": "string"
            },
            "description": "Up to 20 choices; they may also write their own. Not for approvals."
          },
          "action": {
            "type": "object",
            "properties": {
              "name": {
                "type": "string",
                "description": "The tool or command that you would run."
              },
              "arguments": {
                "type": "string",
                "description": "Its exact arguments. A JSON object, written as a string."
              }
            },
            "required": [
              "name",
              "arguments"
            ],
            "description": "For an approval: exactly what would run. They may edit the arguments."
          },
          "recipient": {
            "type": "string",
            "description": "A configured alias, not an address. Leave it out for the usual person."
          },
          "urgency": {
            "type": "string",
            "enum": [
              "low",
              "normal",
              "high"
            ],
            "description": "The default is normal."
          },
          "timeout_seconds": {
            "type": "number",
            "description": "How long the question stays open. The default is a day."
          },
          "conversation": {
            "type": "string",
            "description": "A name for your task, the same in all of your questions about it."
          },
          "follows": {
            "type": "string",
            "description": "The id of your earlier request that this one revises, if it was sent back."
          }
        },
        "required": [
          "question"
        ]
      }
    },
    {
      "name": "get_human_response",
      "description": "See whether a question from ask_human has been answered, without waiting.",
      "parameters": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          }
        },
        "required": [
          "request_id"
        ]
      }
    },
    {
      "name": "wait_for_human",
      "description": "Wait for the answer to a question from ask_human. Returns as soon as there is one, or within 25 seconds with status pending: then call it again. People may take hours.",
      "parameters": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          },
          "seconds": {
            "type": "number",
            "description": "Set it only to wait less long."
          }
        },
        "required": [
          "request_id"
        ]
      }
    },
    {
      "name": "cancel_human_request",
      "description": "Withdraw a question from ask_human whose answer you no longer need.",
      "parameters": {
        "type": "object",
        "properties": {
          "request_id": {
            "type": "string",
            "description": "The id that ask_human returned."
          },
          "reason": {
            "type": "string",
            "description": "Why, for the person."
          }
        },
        "required": [
          "request_id"
        ]
      }
    }
  ]
} as const;

export const WAITING_DESCRIPTION = "Ask a person for information, a decision or an approval that you should not guess. Returns when they have answered, or the question has expired." as const;

export const SCHEMAS = {
  "ask_human": {
    "type": "object",
    "properties": {
      "question": {
        "type": "string",
        "description": "One clear question. The person cannot see your conversation."
      },
      "kind": {
        "type": "string",
        "enum": [
          "ask",
          "clarification",
          "decision",
          "approval",
          "expertise",
          "verification",
          "exception",
          "notification"
        ],
        "description": "approval gives a strict yes or no, decision needs options, and notification takes no answer. The others take free text. The default is ask, or approval with an action."
      },
      "context": {
        "type": "string",
        "description": "Markdown: what they need in order to answer, and what you recommend."
      },
      "options": {
        "type": "array",
        "items": {
          "type": "string"
        },
        "description": "Up to 20 choices; they may also write their own. Not for approvals."
      },
      "action": {
        "type": "object",
        "properties": {
          "name": {
            "type": "string",
            "description": "The tool or command that you would run."
          },
          "arguments": {
            "type": "object",
            "description": "Its exact arguments."
          }
        },
        "required": [
          "name",
          "arguments"
        ],
        "additionalProperties": false,
        "description": "For an approval: exactly what would run. They may edit the arguments."
      },
      "recipient": {
        "type": "string",
        "description": "A configured alias, not an address. Leave it out for the usual person."
      },
      "urgency": {
        "type": "string",
        "enum": [
          "low",
          "normal",
          "high"
        ],
        "description": "The default is normal."
      },
      "timeout_seconds": {
        "type": "number",
        "description": "How long the question stays open. The default is a day."
      },
      "conversation": {
        "type": "string",
        "description": "A name for your task, the same in all of your questions about it."
      },
      "follows": {
        "type": "string",
        "description": "The id of your earlier request that this one revises, if it was sent back."
      }
    },
    "required": [
      "question"
    ],
    "additionalProperties": false
  },
  "get_human_response": {
    "type": "object",
    "properties": {
      "request_id": {
        "type": "string",
        "description": "The id that ask_human returned."
      }
    },
    "required": [
      "request_id"
    ],
    "additionalProperties": false
  },
  "wait_for_human": {
    "type": "object",
    "properties": {
      "request_id": {
        "type": "string",
        "description": "The id that ask_human returned."
      },
      "seconds": {
        "type": "number",
        "description": "Set it only to wait less long."
      }
    },
    "required": [
      "request_id"
    ],
    "additionalProperties": false
  },
  "cancel_human_request": {
    "type": "object",
    "properties": {
      "request_id": {
        "type": "string",
        "description": "The id that ask_human returned."
      },
      "reason": {
        "type": "string",
        "description": "Why, for the person."
      }
    },
    "required": [
      "request_id"
    ],
    "additionalProperties": false
  }
} as const;

export const ASK_SECONDS = 3.5 as const;

export const WAIT_SECONDS = 21 as const;

export const WORDING = {
  "pending": "Nobody has answered yet. Call wait_for_human with request_id \"{id}\" to keep waiting. Do not ask again, and do not act on a guess.",
  "unreached": "Nobody who can answer has been told yet. Call wait_for_human with request_id \"{id}\" to keep waiting. Do not ask again, and do not act on a guess.",
  "notified": "The notification was accepted. It takes no answer.",
  "answered": "Answered by {respondent}.",
  "approved": "Approved by {respondent}.",
  "edited": "Approved by {respondent}, who changed the arguments on purpose to {arguments}. Only these are approved; do not try the original ones again.",
  "rejected": "Rejected by {respondent}. Do not do this, by this or any other means.",
  "repeated": "This repeats a request that {respondent} just rejected, so nobody was asked again. Do not do this, and stop asking for it.",
  "expired": "The request expired, and nobody decided. This is neither an approval nor a rejection. Do not do anything that depended on it.",
  "cancelled": "The request was withdrawn, and nobody decided. This is neither an approval nor a rejection. Do not do anything that depended on it.",
  "dismissed": "A person closed the request without deciding. This is neither an approval nor a rejection. Do not do anything that depended on it.",
  "sent_back": "A person sent the request back with a question. This is neither an approval nor a rejection. Do not do anything that depended on it. Answer their question before you ask again. With ask_human, put your answer in context and set follows to \"{id}\". Otherwise give it in your reply, and in the call if it takes a description.",
  "revoked": "A person took the approval back. Do not do this, by this or any other means.",
  "unknown": "The request has a status that this client does not know. This is neither an approval nor a rejection. Do not do anything that depended on it.",
  "reason": "Reason: {reason}",
  "question": "Their question: {reason}",
  "note": "Note: {reason}",
  "error": "{detail} This is an error, not an answer or an approval.",
  "not_run": "{detail} The tool was not run this time.",
  "not_asked": "{detail} Nobody was asked, and the tool was not run. Correct the call."
} as const;

export const RESPONSE_FIELDS = [
  "answer",
  "selected_option",
  "approved",
  "data",
  "arguments",
  "edited",
  "respondent",
  "verified",
  "repeat_of"
] as const;

export const LABEL_KEYS = [
  "label",
  "title",
  "text",
  "name",
  "value"
] as const;

export const OPTIONS_ADVICE = "options must be a list of texts, such as [\"Postgres\", \"BigQuery\"]." as const;

export const CORRECTIONS = {
  "MAX_TRIES": 5,
  "LEAD": "**The agent could not use the last answer.** Please correct it:",
  "END": "\n\n---\n\n",
  "ENTER_AGAIN": "A secret is not kept, so enter it again",
  "NOTE_AGAIN": "The note was not passed on, so write it again if it still applies:",
  "MAX_NOTE_CHARACTERS": 4000,
  "LEAST_SECONDS": 300,
  "MAX_LISTED": 20,
  "MAX_MESSAGE_CHARACTERS": 500,
  "QUESTION_FIELDS": [
    "question",
    "kind",
    "context",
    "options",
    "allow_other",
    "recipient",
    "urgency",
    "timeout_seconds",
    "conversation",
    "metadata",
    "form",
    "attachments",
    "callback_url",
    "requested_by"
  ]
} as const;
