/** On a tool whose calls are runs: the runtime of those runs. */
export const childRuntime = Symbol('child runtime')

/** On a tool's context: the `ParentCall`. */
export const parentCall = Symbol('parent call')

/** What the call of a child run may ask of its parent's driver. After `suspend`, `lose` or `fail`, the call never ends. */
export interface ParentCall {
  /** The parent's. */
  readonly instance: string
  /** The child that an earlier start of the call recorded. */
  readonly child: string | undefined
  /** Records the child, before anything drives it. */
  started(child: string): Promise<void>
  /** The child waits for a person. Only a tool from `asTool` can be started again for that. */
  suspend: (() => void) | undefined
  /** The recorded child is gone, so nobody knows what it did. */
  lose(): void
  /** The child cannot be driven now. The parent stops too, and both can be resumed. */
  fail(error: unknown): void
  /** Set by the call. It leaves the child to the parent's next owner, and resolves once the child has stopped here. */
  handOver?: (graceMs: number) => Promise<void>
}
