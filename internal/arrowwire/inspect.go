package arrowwire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
)

// Errors that say whose fault a refused frame is.
var (
	ErrMalformed = errors.New("malformed Arrow message")
	ErrTooLarge  = errors.New("past a limit")
)

// Limits on a header.
const (
	MaxHeaderBytes = 4 << 20
	MaxFields      = 10_000
	MaxDepth       = 32
	// A NULL of such a type is as wide as a value, whatever the message holds.
	maxFixedBinaryBytes = 4096
)

func malformed(reason string) error { return fmt.Errorf("%w: %s", ErrMalformed, reason) }

// Arrow's MessageHeader union.
const (
	schemaMessage     = 1
	dictionaryMessage = 2
	batchMessage      = 3
)

// Slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageType, messageHeader, messageBodyLength, messageMetadata        = 1, 2, 3, 4
	schemaFields, schemaMetadata                                          = 1, 2
	fieldName, fieldTypeTag, fieldType, fieldChildren, fieldMetadata      = 0, 2, 3, 5, 6
	batchRows, batchNodes, batchBuffers, batchCompression, batchVariadics = 0, 1, 2, 3, 4
	dictionaryID, dictionaryData, dictionaryIsDelta                       = 0, 1, 2
	keyValueKey, keyValueValue, timestampZone, fixedBinaryWidth           = 0, 1, 1, 0
)

// Tags of Arrow's Type union.
const timestampTag, unionTag, fixedBinaryTag, runEndTag = 10, 14, 15, 22

// summary is what a verified header says.
type summary struct {
	kind byte
	// decodedBytes bounds the memory that the values take: buffers at their uncompressed size, and
	// at least a byte a value, since NULLs and empty rows need no buffer.
	decodedBytes int64
	dictionaryID int64
	isDelta      bool
}

// inspect checks every count that arrow-go would allocate or recurse by. arrow-go recovers from
// other faults itself.
func inspect(header, body []byte) (found summary, err error) {
	if len(header) > MaxHeaderBytes {
		return found, fmt.Errorf("%w: an Arrow header may have at most %d MiB", ErrTooLarge, MaxHeaderBytes>>20)
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = malformed("an offset points outside the header")
		case error:
			err = cause
		}
	}()
	message := table{bytes: header}.follow(0)
	walk := headerWalk{textBudget: 4 * MaxHeaderBytes}
	walk.metadata(message, messageMetadata)
	content, ok := message.child(messageHeader)
	if !ok {
		return found, malformed("the header is empty")
	}
	if stated := message.int64Field(messageBodyLength); stated < 0 || stated > int64(len(body)) {
		return found, malformed(fmt.Sprintf("the header promises %d bytes of body, and %d came", stated, len(body)))
	}
	switch found.kind = message.byteField(messageType); found.kind {
	case schemaMessage:
		walk.metadata(content, schemaMetadata)
		walk.fields(content, schemaFields, 1)
	case batchMessage:
		found.decodedBytes = inspectBatch(content, body)
	case dictionaryMessage:
		data, ok := content.child(dictionaryData)
		if !ok {
			return found, malformed("a dictionary has no data")
		}
		found.decodedBytes = inspectBatch(data, body)
		found.dictionaryID = content.int64Field(dictionaryID)
		found.isDelta = content.byteField(dictionaryIsDelta) != 0
	default:
		return found, malformed("it is not a schema, a dictionary or a record batch")
	}
	return found, nil
}

// headerWalk counts what a header expands to: its tables and strings can be shared many times over.
type headerWalk struct {
	fieldCount int
	textBudget int
}

func (w *headerWalk) text(owner table, slot int) {
	const stringOverhead = 16
	_, length := owner.vector(slot, 1)
	if w.textBudget -= length + stringOverhead; w.textBudget < 0 {
		panic(fmt.Errorf("%w: the schema's names and metadata take more than %d MiB", ErrTooLarge, 4*MaxHeaderBytes>>20))
	}
}

func (w *headerWalk) metadata(owner table, slot int) {
	start, length := owner.vector(slot, 4)
	for i := range length {
		pair := owner.follow(start + 4*i)
		w.text(pair, keyValueKey)
		w.text(pair, keyValueValue)
	}
}

func (w *headerWalk) fields(owner table, slot, depth int) {
	start, length := owner.vector(slot, 4)
	if length > 0 && depth > MaxDepth {
		panic(fmt.Errorf("%w: types may nest at most %d deep", ErrTooLarge, MaxDepth))
	}
	if w.fieldCount += length; w.fieldCount > MaxFields {
		panic(fmt.Errorf("%w: a schema may have at most %d fields, nested ones included", ErrTooLarge, MaxFields))
	}
	for i := range length {
		field := owner.follow(start + 4*i)
		w.text(field, fieldName)
		w.metadata(field, fieldMetadata)
		details, ok := field.child(fieldType)
		if !ok {
			panic(malformed("a field has no type"))
		}
		switch field.byteField(fieldTypeTag) {
		case timestampTag:
			w.text(details, timestampZone)
		case fixedBinaryTag:
			if position := details.field(fixedBinaryWidth); position != 0 && details.uint32At(position) > maxFixedBinaryBytes {
				panic(fmt.Errorf("%w: a fixed-size binary value may have at most %d bytes; send it as binary", ErrTooLarge, maxFixedBinaryBytes))
			}
		case unionTag, runEndTag:
			panic(fmt.Errorf("%w: a column is a union or is run-end encoded; send plain columns", errors.ErrUnsupported))
		}
		w.fields(field, fieldChildren, depth+1)
	}
}

// Far above any limit, and small enough that a header's worth of them cannot overflow a sum.
const absurdCount = 1 << 40

func inspectBatch(batch table, body []byte) (decodedBytes int64) {
	count := func(value int64) int64 {
		if value < 0 || value > absurdCount {
			panic(malformed("a length is negative or absurd"))
		}
		return value
	}
	var values int64
	start, nodes := batch.vector(batchNodes, 16)
	for i := range nodes {
		length, nulls := count(batch.int64At(start+16*i)), count(batch.int64At(start+16*i+8))
		if nulls > length {
			panic(malformed("a column has more NULLs than values"))
		}
		values += length
	}
	_, compressed := batch.child(batchCompression)
	start, buffers := batch.vector(batchBuffers, 16)
	for i := range buffers {
		offset, length := count(batch.int64At(start+16*i)), count(batch.int64At(start+16*i+8))
		if length > 0 && offset+length > int64(len(body)) {
			panic(malformed("a buffer lies outside the body"))
		}
		// A compressed buffer starts with its full size, or with -1 if it was left as it is.
		if compressed && length >= 8 {
			if full := int64(binary.LittleEndian.Uint64(body[offset:])); full != -1 {
				length = count(full)
			}
		}
		decodedBytes += length
	}
	start, views := batch.vector(batchVariadics, 8)
	for i := range views {
		if count(batch.int64At(start+8*i)) > int64(buffers) {
			panic(malformed("a view column has more buffers than the batch"))
		}
	}
	return max(decodedBytes, values, count(batch.int64Field(batchRows)))
}
