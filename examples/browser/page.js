// What the pages do: load the model and the tokenizer, then answer the form.
import { Tokenizer } from "./node_modules/@huggingface/tokenizers/dist/tokenizers.mjs";
import { load } from "./model.js";

const ENGINES = { webnn: "WebNN", webgpu: "WebGPU", wasm: "WebAssembly" };
const fallback = () => import("./node_modules/onnxruntime-web/dist/ort.bundle.min.mjs");

export const $ = (selector) => document.querySelector(selector);

function report(text, error) {
  $("#status").textContent = text;
  $("#status").classList.toggle("failed", Boolean(error));
  if (error) console.error(error);
}

const clearResults = () => {
  for (const result of document.querySelectorAll("table, output")) result.replaceChildren();
};

async function loadAll() {
  const onProgress = ({ loaded, total }) => ($("progress").value = loaded / total);
  const vocabulary = await (await fetch("tokenizer.json")).json();
  return [await load({ fallback, onProgress }), new Tokenizer(vocabulary, {})];
}

/** `answer(model, tokenizer)` runs when the form is sent, and returns a line about how it went. */
export async function start(answer) {
  let model, tokenizer;
  try {
    [model, tokenizer] = await loadAll();
  } catch (error) {
    return report(
      "The model could not be loaded. Check your connection and reload the page.",
      error,
    );
  } finally {
    $("progress").hidden = true;
  }
  report(`Ready, on ${ENGINES[model.backend]}.`);
  $("button").disabled = false;

  $("form").onsubmit = async (event) => {
    event.preventDefault();
    $("button").disabled = true;
    clearResults();
    report("Working…");
    await paint();
    try {
      report(`${await answer(model, tokenizer)} On ${ENGINES[model.backend]}.`);
    } catch (error) {
      clearResults();
      // A module refuses sizes that its model does not take with a RangeError.
      const isTooLong = error instanceof RangeError;
      const advice = isTooLong
        ? "That is too long for this model. Shorten it and try again."
        : "Something went wrong. Try again, or reload the page.";
      report(advice, error);
    }
    $("button").disabled = false;
  };
}

/** Lets the browser draw. WebAssembly computes on the page's own thread. */
export const paint = () => new Promise((resolve) => setTimeout(resolve));
