type Numbers = ArrayLike<number> | null | undefined;
export interface RunOptions<Names> {
  /** Makes the random operators repeat their numbers. */
  seed?: number;
  /**
   * The numbers themselves, by the name of the model's random value: standard normal ones, or
   * uniform ones from 0 to below 1. What is left out is generated.
   */
  noise?:
    | Record<string, Numbers>
    | ((
        name: string,
        distribution: "normal" | "uniform",
        shape: number[],
      ) => Numbers | Promise<Numbers>);
}
