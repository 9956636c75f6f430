import { defineConfig } from "@hey-api/openapi-ts";

export default defineConfig({
  input: "../../docs/openapi.json",
  output: { path: "src/generated", entryFile: false },
  logs: { file: false, level: "silent" },
  parser: { transforms: { readWrite: false } },
  plugins: ["@hey-api/typescript"],
});
