import { z } from 'zod';

/** The `gate` block: who may use the stateless mandate gate on `listen.http` and `listen.grpc`. */
export const gateSchema = z
  .strictObject({
    /** The environment variable that holds the bearer token. */
    tokenEnv: z.string().min(1).optional(),
    /** The file that holds it. The config loader makes the path absolute. */
    tokenFile: z.string().min(1).optional(),
    /** Serve beyond loopback without a token. */
    public: z.boolean().default(false),
    /** Host names, without a port, by which clients reach the gate, beside the loopback ones. */
    allowedHosts: z
      .array(z.string().regex(/^(\[[0-9a-f:.]+\]|[\w.-]+)$/i, 'must be a host name without scheme or port'))
      .default([]),
    /** Origins of the web pages that may call the gate, beside those on loopback. */
    allowedOrigins: z
      .array(
        z
          .string()
          .refine(
            (text) => URL.canParse(text) && new URL(text).origin === text,
            'must be an origin such as https://app.example, without a path',
          ),
      )
      .default([]),
  })
  .refine((gate) => gate.tokenEnv === undefined || gate.tokenFile === undefined, {
    path: ['tokenFile'],
    error: 'give tokenEnv or tokenFile, not both',
  });

export type GateConfig = z.infer<typeof gateSchema>;
