/** One contender's result on one piece of work. */
export interface Row {
  work: string;
  contender: string;
  /** One value per round, by a name that holds the unit, such as `req/s` or `p99 ms`. */
  samples: Record<string, number[]>;
}
