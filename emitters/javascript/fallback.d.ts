export interface LoadOptions {
  /** `() => import("onnxruntime-web/webgpu")`, called only where WebNN is missing or fails. */
  fallback?: () => Promise<object>;
}
