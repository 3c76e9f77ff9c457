export const checkNames = [
  'reach',
  'key',
  'model',
  'streaming',
  'usage',
  'tools',
  'parallel',
  'structured',
  'length',
] as const
export type CheckName = (typeof checkNames)[number]

/**
 * `broken` is the fault of the set-up or the server, and `model_choice` is the model's own doing on a sound wire.
 * `unavailable` is an outage that says nothing of either.
 */
export type Status = 'passed' | 'broken' | 'model_choice' | 'unavailable' | 'skipped'

export interface ProbeFinding {
  status: Status
  detail: string
  fix?: string
}

export interface Check extends ProbeFinding {
  name: CheckName
}

export const passed = (detail: string): ProbeFinding => ({ status: 'passed', detail })
export const broken = (detail: string, fix: string): ProbeFinding => ({ status: 'broken', detail, fix })
export const modelChoice = (detail: string): ProbeFinding => ({ status: 'model_choice', detail })
export const skipped = (detail: string): ProbeFinding => ({ status: 'skipped', detail })
