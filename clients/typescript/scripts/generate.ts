/** Writes src/generated from the server's OpenAPI and the Python tools. `--check` only compares. */

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString, type OpenAPI3 } from "openapi-typescript";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const HEADER = "// Written by `make generate`. Do not edit.\n\n";

function readDefinitions(): { openapi: OpenAPI3; tools: object; limits: object } {
  const dataDir = mkdtempSync(join(tmpdir(), "askhuman-"));
  const env = {
    DJANGO_SETTINGS_MODULE: "askhuman_site.settings",
    ASKHUMAN_DATA_DIR: dataDir,
    PYTHONPATH: ROOT,
  };
  const script = fileURLToPath(new URL("definitions.py", import.meta.url));
  try {
    return JSON.parse(execFileSync(join(ROOT, ".venv/bin/python"), [script], { env }).toString());
  } finally {
    rmSync(dataDir, { recursive: true });
  }
}

/** The schemas that the agent API uses, directly or through one another. */
function agentSchemas({ paths = {}, components }: OpenAPI3) {
  const all = components?.schemas ?? {};
  const namesIn = (part: unknown) =>
    JSON.stringify(part).match(/(?<=#\/components\/schemas\/)\w+/g) ?? [];
  const used = new Set(namesIn(Object.entries(paths).filter(([path]) => path.startsWith("/v1/"))));
  for (const name of used) for (const other of namesIn(all[name])) used.add(other);
  const kept = Object.entries(all).filter(([name]) => used.has(name));
  return Object.fromEntries(kept.sort(([a], [b]) => (a < b ? -1 : 1)));
}

async function wireTypes(openapi: OpenAPI3): Promise<string> {
  // A title only repeats the name, and would be every field's comment.
  const schemas = JSON.parse(JSON.stringify(agentSchemas(openapi)), (key, value) =>
    key === "title" && typeof value === "string" ? undefined : value,
  );
  const document = { ...openapi, paths: {}, components: { schemas } };
  const types = astToString(await openapiTS(document, { defaultNonNullable: false }));
  // Beside a plain `string`, an editor would no longer offer the known words.
  return types.replaceAll('") | string;', '") | (string & {});');
}

function constants(values: object): string {
  return Object.entries(values)
    .map(([name, value]) => `export const ${name} = ${JSON.stringify(value, null, 2)} as const;\n`)
    .join("\n");
}

const { openapi, tools, limits } = readDefinitions();
const files = {
  wire: await wireTypes(openapi),
  tools: constants(tools),
  limits: constants(limits),
};
for (const [name, text] of Object.entries(files)) {
  const path = `clients/typescript/src/generated/${name}.ts`;
  if (!process.argv.includes("--check")) {
    writeFileSync(join(ROOT, path), HEADER + text);
  } else if (readFileSync(join(ROOT, path), "utf8") !== HEADER + text) {
    console.error(`${path} is out of date: run \`make generate\`.`);
    process.exitCode = 1;
  }
}
