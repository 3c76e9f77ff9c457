import { cancelInStream, fault, outage, repeatId } from './model.ts'
import type { MoveDefinition } from './move.ts'
import { crashAfterTool, crashAfterWrite, deny, toolThrows } from './tool.ts'
import { cancel, cancelInPause, compact, crash, fork, steer } from './user.ts'

/** In the order in which they are tried at a point. */
export const moves: readonly MoveDefinition[] = [
  fault,
  outage,
  cancelInStream,
  repeatId,
  toolThrows,
  deny,
  cancelInPause,
  crashAfterTool,
  crashAfterWrite,
  cancel,
  crash,
  steer,
  compact,
  fork,
]
