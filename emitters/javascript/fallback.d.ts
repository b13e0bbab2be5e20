export interface LoadOptions {
  /** `() => import("onnxruntime-web")`. It is called only where WebNN is missing or fails. */
  fallback?: () => Promise<object>;
}
