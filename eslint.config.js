import js from "@eslint/js";
import html from "eslint-plugin-html";
import globals from "globals";

export default [
  { ignores: ["build", ".*"] },
  js.configs.recommended,
  {
    files: ["**/*.{js,html}"],
    plugins: { html },
    languageOptions: {
      globals: { ...globals.browser, MLGraphBuilder: "readonly", MLTensor: "readonly" },
    },
  },
];
