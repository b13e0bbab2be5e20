// What the pages do: load the model and the tokenizer, then answer the form.
import { load } from "./model.js";

const ENGINES = { webnn: "WebNN", webgpu: "WebGPU", wasm: "WebAssembly" };
const fallback = () => import("./node_modules/onnxruntime-web/dist/ort.webgpu.bundle.min.mjs");

export const $ = (selector) => document.querySelector(selector);

function report(text, error) {
  $("#status").textContent = text;
  $("#status").classList.toggle("failed", Boolean(error));
  if (error) console.error(error);
}

const clearResults = () => {
  for (const result of document.querySelectorAll("table, output")) result.replaceChildren();
};

/** An error whose message is meant for the visitor. */
export class Problem extends Error {}

function adviceFor(error) {
  if (error instanceof Problem) return error.message;
  // A module refuses sizes that its model does not take with a RangeError.
  if (error instanceof RangeError)
    return "That is too long for this model. Shorten it and try again.";
  return "Something went wrong. Try again, or reload the page.";
}

export const fetchJson = async (url) => (await fetch(url)).json();

export async function loadTokenizer() {
  const { Tokenizer } = await import("./node_modules/@huggingface/tokenizers/dist/tokenizers.mjs");
  return new Tokenizer(await fetchJson("tokenizer.json"), {});
}

/**
 * `answer(model, rest)` runs when the form is sent, and returns a line about how it went.
 * `loadRest` gives what else it needs, and is passed the options for `load`.
 */
export async function start(answer, loadRest = loadTokenizer) {
  const onProgress = ({ loaded, total }) => ($("progress").value = loaded / total);
  let model, rest;
  try {
    rest = await loadRest({ fallback, onProgress });
    model = await load({ fallback, onProgress });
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
      report(`${await answer(model, rest)} On ${ENGINES[model.backend]}.`);
    } catch (error) {
      clearResults();
      report(adviceFor(error), error);
    }
    $("button").disabled = false;
  };
}

/** Lets the browser draw. WebAssembly computes on the page's own thread. */
export const paint = () => new Promise((resolve) => setTimeout(resolve));
