package io.udfgate.client;

import io.udfgate.client.arrow.ColumnType;
import io.udfgate.client.arrow.ColumnWriter;
import io.udfgate.client.arrow.ConversionException;
import java.util.List;

/**
 * A function, and how rows of type {@code I} become its arguments.
 *
 * @param function every answer is checked against this signature's result
 */
public record Call<I>(
    Signature function, List<ColumnType.Field> arguments, Encoder<I> encoder, CallOptions options) {

  /** Writes a row's arguments. */
  public interface Encoder<I> {
    /**
     * Appends one value to each column.
     *
     * @throws ConversionException to fail this row without sending it
     */
    void write(I row, ColumnWriter[] columns);
  }
}
