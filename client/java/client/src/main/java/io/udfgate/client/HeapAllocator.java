package io.udfgate.client;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;

/**
 * Keeps Netty's buffers on the heap. A TaskManager budgets no direct memory for its tasks by
 * default, and heap buffers need no freeing when a job is cancelled.
 */
final class HeapAllocator extends PooledByteBufAllocator {
  private static final int PAGE_BYTES = 8192;
  // Chunks of 256 KiB, below the size at which G1 treats an array as humongous.
  private static final int CHUNK_ORDER = 5;

  HeapAllocator() {
    super(false, 1, 0, PAGE_BYTES, CHUNK_ORDER, 0, 0, false);
  }

  @Override
  protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
    return newHeapBuffer(initialCapacity, maxCapacity);
  }
}
