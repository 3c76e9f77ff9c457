import type { StorePort } from '../stores/store.ts'

/** On a tool whose calls are runs, and on its own `execute`: the runtime of those runs. */
export const childRuntime = Symbol('child runtime')

/** On a tool's context: the `ParentCall`. */
export const parentCall = Symbol('parent call')

/** What the call of a child run may ask of its parent's driver. */
export interface ParentCall {
  /** The parent's. */
  readonly instance: string
  /** The child that an earlier start of the call recorded. */
  readonly child: string | undefined
  /** Where this start of the call has had a child. A second there would have the same id. */
  readonly stores: Set<StorePort>
  /** Records the child, before anything drives it. */
  started(child: string): Promise<void>
  /** The child waits for a person. Undefined if the user's code is around the call, since that must not run twice. */
  suspend: (() => void) | undefined
  /** The recorded child is gone, so nobody knows what it did. */
  lose(): void
  /** The child cannot be driven now. The parent stops too, and both can be resumed. */
  fail(error: unknown): void
  /** The call does nothing more and never ends, as after `suspend`, `lose`, `fail` or `handOver`. */
  park(): Promise<never>
  /** Set by the call. It leaves the child to the parent's next owner, and resolves once the child has stopped here. */
  handOver?: (graceMs: number) => Promise<void>
}
