export const ruleNames = [
  'unanswered-call',
  'orphan-result',
  'duplicate-result',
  'result-position',
  'call-position',
  'duplicate-id',
  'id-format',
  'id-length',
  'tool-name',
  'duplicate-tool',
  'tool-schema',
  'strict-schema',
  'empty-content',
  'well-formed-text',
  'role',
  'prefill',
  'parameters',
  'field-type',
  'field-value',
  'foreign-field',
  'media',
  'model-feature',
  'signature',
  'reasoning-kept',
  'reasoning-follower',
  'stored-state',
  'context-window',
  'request-shape',
] as const

export type RuleName = (typeof ruleNames)[number]

/** A broken rule, in the provider's own words. */
export interface Violation {
  rule: RuleName
  message: string
  /** The call that it concerns. */
  callId?: string
  param?: string
  code?: string
  /** 400 if left out. */
  status?: number
}
