import { badDocument, endlessCalls, noAnswer, wrongCall } from './bad-reply.ts'
import {
  cancel,
  cancelBetweenTools,
  cancelInPause,
  cancelInStream,
  cancelInWait,
  cancelWithInputQueued,
} from './cancel.ts'
import { serverFails } from './mcp.ts'
import {
  allProvidersDown,
  errorInStream,
  fault,
  onlyKeepAlives,
  outage,
  overflows,
  providerGoesDown,
  repeatId,
  waitOfDays,
} from './model.ts'
import type { MoveDefinition } from './move.ts'
import { longResult, oneCallAtATime, twoTurnsAtOnce } from './regroup.ts'
import { reshape } from './reshape.ts'
import { crashAfterWrite, writeFails, writeIsOvertaken, writeIsTorn } from './store.ts'
import { approvalFails, crashAfterTool, deny, replyLost, toolHangs, toolThrows } from './tool.ts'
import { compact, crash, duplicate, fork, steer, steerInCompaction } from './user.ts'

/** In the order in which they are tried at a point. Of two that show the same bug, the earlier tells its story. */
export const moves: readonly MoveDefinition[] = [
  ...[fault, errorInStream, outage, overflows, waitOfDays, onlyKeepAlives, providerGoesDown, allProvidersDown],
  ...[cancelInStream, cancelInPause, cancel, cancelInWait, cancelWithInputQueued, cancelBetweenTools],
  ...[repeatId, reshape, oneCallAtATime, twoTurnsAtOnce, longResult],
  ...[wrongCall, noAnswer, badDocument, endlessCalls],
  ...[toolThrows, deny, replyLost, toolHangs, approvalFails, serverFails],
  ...[crashAfterTool, crashAfterWrite, crash, writeFails, writeIsOvertaken, writeIsTorn],
  ...[steer, steerInCompaction, compact, fork, duplicate],
]
