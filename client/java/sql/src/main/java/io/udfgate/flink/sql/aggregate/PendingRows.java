package io.udfgate.flink.sql.aggregate;

import io.udfgate.client.arrow.ColumnWriter;
import io.udfgate.flink.sql.data.ValueWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * Rows that an accumulator holds for Python, packed in bytes. This is part of the state's format: a
 * row is a retraction flag, then for each argument a presence flag and, if it is set, the value as
 * Flink's own state would hold it.
 */
final class PendingRows {
  /** A chunk that has reached this size is folded or set aside. */
  static final int FULL_BYTES = 32 << 10;

  /** The first bytes of an array, which may be null if there are none. */
  record Chunk(byte[] bytes, int size) {
    static final Chunk EMPTY = new Chunk(null, 0);

    static Chunk of(byte[] bytes) {
      return new Chunk(bytes, bytes.length);
    }

    /** Uses the spare room of this chunk's array, so this chunk must not be extended again. */
    Chunk plus(byte[] more, int length) {
      byte[] target = bytes == null ? new byte[length] : bytes;
      if (target.length - size < length) {
        target = Arrays.copyOf(target, size + length + size / 2);
      }
      System.arraycopy(more, 0, target, size, length);
      return new Chunk(target, size + length);
    }

    boolean isFull() {
      return size >= FULL_BYTES;
    }
  }

  /**
   * @param complete whether every retraction found its row. In a partial accumulator, that row may
   *     be in another.
   */
  record Cancelled(Chunk rows, boolean complete) {}

  private final TypeSerializer<Object>[] serializers;
  private final ValueWriter[] writers;
  private final DataOutputSerializer scratch = new DataOutputSerializer(64);

  @SuppressWarnings("unchecked")
  PendingRows(List<LogicalType> types) {
    serializers = types.stream().map(InternalSerializers::create).toArray(TypeSerializer[]::new);
    writers = types.stream().map(ValueWriter::of).toArray(ValueWriter[]::new);
  }

  Chunk append(Chunk chunk, boolean retract, Object[] arguments) throws IOException {
    scratch.clear();
    scratch.writeBoolean(retract);
    for (int i = 0; i < serializers.length; i++) {
      scratch.writeBoolean(arguments[i] != null);
      if (arguments[i] != null) {
        serializers[i].serialize(arguments[i], scratch);
      }
    }
    return chunk.plus(scratch.getSharedBuffer(), scratch.length());
  }

  /**
   * Writes the rows as one list in each of the first columns.
   *
   * @param retractions gets the list of flags; null if the caller knows that none is set
   */
  void write(Chunk chunk, ColumnWriter[] columns, ColumnWriter retractions) {
    try {
      for (var in = open(chunk); in.available() > 0; ) {
        boolean retract = in.readBoolean();
        if (retractions != null) {
          retractions.child(0).writeBoolean(retract);
        }
        for (int i = 0; i < writers.length; i++) {
          writers[i].write(readValue(i, in), columns[i].child(0));
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    for (int i = 0; i < writers.length; i++) {
      columns[i].endNested();
    }
    if (retractions != null) {
      retractions.endNested();
    }
  }

  /** Takes out each retraction, with the earliest row that equals it. */
  Cancelled cancel(Chunk chunk) throws IOException {
    List<ByteBuffer> added = new ArrayList<>();
    Map<ByteBuffer, Integer> retracted = new HashMap<>();
    for (var in = open(chunk); in.available() > 0; ) {
      boolean retract = in.readBoolean();
      int start = in.getPosition();
      for (int i = 0; i < serializers.length; i++) {
        readValue(i, in);
      }
      var arguments = ByteBuffer.wrap(chunk.bytes(), start, in.getPosition() - start);
      if (retract) {
        retracted.merge(arguments, 1, Integer::sum);
      } else {
        added.add(arguments);
      }
    }
    var kept = new DataOutputSerializer(chunk.size() + 1);
    for (ByteBuffer arguments : added) {
      if (retracted.containsKey(arguments)) {
        retracted.compute(arguments, (same, count) -> count == 1 ? null : count - 1);
      } else {
        kept.writeBoolean(false);
        kept.write(chunk.bytes(), arguments.position(), arguments.remaining());
      }
    }
    return new Cancelled(Chunk.of(kept.getCopyOfBuffer()), retracted.isEmpty());
  }

  private Object readValue(int argument, DataInputDeserializer in) throws IOException {
    return in.readBoolean() ? serializers[argument].deserialize(in) : null;
  }

  private static DataInputDeserializer open(Chunk chunk) {
    return new DataInputDeserializer(
        chunk.size() == 0 ? new byte[0] : chunk.bytes(), 0, chunk.size());
  }
}
