package io.udfgate.client.arrow;

import com.google.flatbuffers.FlatBufferBuilder;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;

/** The layout of one record batch. It points into its writer, so it is good until the next row. */
public final class Body {
  private record Node(int length, int nulls) {}

  private record Part(int offset, int size, Consumer<ByteBuffer> copy) {}

  private final int rows;
  private final List<Node> nodes = new ArrayList<>();
  private final List<Part> parts = new ArrayList<>();
  private int size;

  Body(int rows) {
    this.rows = rows;
  }

  void addNode(int length, int nulls) {
    nodes.add(new Node(length, nulls));
  }

  void addBuffer(byte[] bytes) {
    addBuffer(bytes, bytes.length);
  }

  void addBuffer(byte[] bytes, int count) {
    add(count, target -> target.put(bytes, 0, count));
  }

  void addBuffer(int[] values, int count) {
    add(4 * count, target -> target.asIntBuffer().put(values, 0, count));
  }

  private void add(int bytes, Consumer<ByteBuffer> copy) {
    parts.add(new Part(size, bytes, copy));
    size += (bytes + 7) & ~7;
  }

  public int size() {
    return size;
  }

  /** The Arrow IPC message that describes this body. */
  public byte[] header() {
    var builder = new FlatBufferBuilder(128 + 16 * (nodes.size() + parts.size()));
    // FlatBuffers builds vectors from the back.
    RecordBatch.startNodesVector(builder, nodes.size());
    for (int i = nodes.size() - 1; i >= 0; i--) {
      FieldNode.createFieldNode(builder, nodes.get(i).length(), nodes.get(i).nulls());
    }
    int nodeVector = builder.endVector();
    RecordBatch.startBuffersVector(builder, parts.size());
    for (int i = parts.size() - 1; i >= 0; i--) {
      Buffer.createBuffer(builder, parts.get(i).offset(), parts.get(i).size());
    }
    int bufferVector = builder.endVector();
    int batch = RecordBatch.createRecordBatch(builder, rows, nodeVector, bufferVector, 0, 0);
    return Schemas.finishMessage(builder, MessageHeader.RecordBatch, batch, size);
  }

  /** Fills {@link #size} zeroed bytes of the target. */
  public void copyTo(byte[] target, int offset) {
    ByteBuffer buffer = ByteBuffer.wrap(target).order(ByteOrder.LITTLE_ENDIAN);
    for (Part part : parts) {
      part.copy().accept(buffer.position(offset + part.offset()));
    }
  }
}
