// Whisper's input: the log-mel spectrogram of 30 seconds of sound.

export const RATE = 16000;
export const WINDOW = 30 * RATE; // in samples
const FRAME = 400;
const HOP = 160;
const FRAMES = WINDOW / HOP;
const BINS = FRAME / 2 + 1;
const BANDS = 80;
const LOG_FLOOR = -10;

const tabulate = (length, at) => Float64Array.from({ length }, (_, i) => at(i));
const COS = tabulate(FRAME, (i) => Math.cos((2 * Math.PI * i) / FRAME));
const SIN = tabulate(FRAME, (i) => Math.sin((2 * Math.PI * i) / FRAME));

// Slaney's mel scale is linear up to 1000 Hz, which is 15 mels, and logarithmic from there.
const LOG_STEP = Math.log(6.4) / 27;
const TOP_MEL = 15 + Math.log(RATE / 2 / 1000) / LOG_STEP;
const hertzOf = (mel) => 1000 * (mel < 15 ? mel / 15 : Math.exp((mel - 15) * LOG_STEP));

/** For each band, the weights of a triangle of area 1. */
const FILTERS = Array.from({ length: BANDS }, (_, band) => {
  const [low, peak, high] = [0, 1, 2].map((i) => hertzOf(((band + i) * TOP_MEL) / (BANDS + 1)));
  return tabulate(BINS, (bin) => {
    const hertz = (bin * RATE) / FRAME;
    const height = Math.min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
    return (Math.max(0, height) * 2) / (high - low);
  });
});

function powerSpectrum(frame) {
  return tabulate(BINS, (bin) => {
    let [real, imaginary] = [0, 0];
    for (let i = 0, angle = 0; i < FRAME; i++, angle = (angle + bin) % FRAME) {
      real += frame[i] * COS[angle];
      imaginary += frame[i] * SIN[angle];
    }
    return real ** 2 + imaginary ** 2;
  });
}

/** Silence follows the samples, of which there are at most `WINDOW`. */
export function logMel(samples) {
  const mirrored = (i) => samples[Math.min(Math.abs(i), 2 * (WINDOW - 1) - i)] ?? 0;
  const logs = new Float32Array(BANDS * FRAMES).fill(LOG_FLOOR);
  for (let t = 0; t < FRAMES && t * HOP - FRAME / 2 < samples.length; t++) {
    const hannWeighted = (i) => (mirrored(t * HOP - FRAME / 2 + i) * (1 - COS[i])) / 2;
    const power = powerSpectrum(tabulate(FRAME, hannWeighted));
    FILTERS.forEach((filter, band) => {
      const energy = filter.reduce((sum, weight, bin) => sum + weight * power[bin], 0);
      logs[band * FRAMES + t] = Math.max(Math.log10(energy), LOG_FLOOR);
    });
  }
  const quietest = logs.reduce((a, b) => Math.max(a, b)) - 8;
  return { data: logs.map((x) => (Math.max(x, quietest) + 4) / 4), shape: [1, BANDS, FRAMES] };
}
