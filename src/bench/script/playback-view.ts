import type { CompiledScript, CompiledStep } from './compile.ts'
import type { CapturedRequest } from './request.ts'
import type { ToolCall } from './tools.ts'

/** The record of a script being played, as the checks and their messages read it. */
export interface PlaybackView {
  readonly script: CompiledScript
  readonly requests: readonly CapturedRequest[]
  readonly toolCalls: readonly ToolCall[]
  /** The first few requests, as `METHOD /path`, that got a 404 which the script does not allow. */
  readonly unknownRoutes: ReadonlySet<string>
  /** The ids that the script's calls have been given so far, before any suffix. */
  readonly scriptedIds: readonly string[]
  /** The ids under which a scripted call was sent, oldest first. */
  idsOf(callId: string): readonly string[]
  /** The latest request whose reply held a call with this very id. */
  askerOf(sentId: string): CapturedRequest | undefined
  stepOf(request: CapturedRequest): CompiledStep | undefined
  /** The steps that answered fewer requests than they must, the main ones first. */
  unusedSteps(): { step: CompiledStep; uses: number }[]
}
