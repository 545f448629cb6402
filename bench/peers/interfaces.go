package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/udfgate/udfgate/client"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

var kinds = strings.Fields("scalar pandas arrow async table aggregate pandas_aggregate table_aggregate")

type wideRow struct {
	A0, A1, A2, A3, A4, A5, A6, A7, A8, A9, A10, A11, A12, A13, A14, A15, A16, A17, A18, A19 int64
	B0, B1, B2, B3, B4, B5, B6, B7, B8, B9, B10, B11, B12, B13, B14, B15, B16, B17, B18, B19 int64
	C0, C1, C2, C3, C4, C5, C6, C7, C8, C9, C10, C11, C12, C13, C14, C15, C16, C17, C18, C19 int64
	D0, D1, D2, D3, D4, D5, D6, D7, D8, D9, D10, D11, D12, D13, D14, D15, D16, D17, D18, D19 int64
	E0, E1, E2, E3, E4, E5, E6, E7, E8, E9, E10, E11, E12, E13, E14, E15, E16, E17, E18, E19 int64
	F0, F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19 int64
	G0, G1, G2, G3, G4, G5, G6, G7, G8, G9, G10, G11, G12, G13, G14, G15, G16, G17, G18, G19 int64
	H0, H1, H2, H3, H4, H5, H6, H7, H8, H9, H10, H11, H12, H13, H14, H15, H16, H17, H18, H19 int64
	I0, I1, I2, I3, I4, I5, I6, I7, I8, I9, I10, I11, I12, I13, I14, I15, I16, I17, I18, I19 int64
	J0, J1, J2, J3, J4, J5, J6, J7, J8, J9, J10, J11, J12, J13, J14, J15, J16, J17, J18, J19 int64
}

type item struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// surveyInterfaces times one call of every kind through every interface, and prints a table of its own.
func surveyInterfaces(ctx context.Context) ([]outcome, error) {
	gateway, err := startGateway("interfaces/functions.py")
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	c, err := client.New(gateway.Address)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	fmt.Println("Milliseconds for one call, at the median: Go client / pyarrow, on a new stream / `udfgate call`, on JSON Lines.")
	fmt.Printf("\n| Values | Rows | %s |\n|---|--:|%s\n", strings.ReplaceAll(strings.Join(kinds, " | "), "_", " "), strings.Repeat("---|", len(kinds)))
	usual, large := []int{1, 100, 100_000}, strings.Repeat("x", largeValueBytes)
	for _, survey := range []func(context.Context, *client.Client, string) error{
		shape[int64, int64]{"narrow", usual, func(i int) int64 { return int64(i) }}.survey,
		shape[wideRow, int64]{"wide", usual, func(i int) (row wideRow) {
			for _, field := range reflect.ValueOf(&row).Elem().Fields() {
				field.SetInt(int64(i % 1000))
			}
			return row
		}}.survey,
		shape[[]item, []item]{"nested", usual, func(i int) []item { return slices.Repeat([]item{{int64(i), fmt.Sprint("item ", i)}}, 3) }}.survey,
		shape[string, string]{"large", usual[:2], func(int) string { return large }}.survey,
	} {
		if err := survey(ctx, c, gateway.Address); err != nil {
			return nil, err
		}
	}
	return nil, surveyFlink(gateway.Address)
}

func surveyFlink(address string) error {
	home, _, err := pyFlink()
	if err != nil || !chosen("Flink") {
		return err
	}
	fmt.Print("\nMilliseconds from source to sink in a running Flink job, at the median: batched operator / async I/O / SQL.\n\n")
	command := flinkCommand(home, ourJar(), "Interfaces", address)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

// A shape is one of those in interfaces/functions.py.
type shape[In, Out any] struct {
	name   string
	counts []int
	row    func(int) In
}

func (s shape[In, Out]) survey(ctx context.Context, c *client.Client, address string) error {
	for _, count := range s.counts {
		if chosen(fmt.Sprint(s.name, " ", count, " rows")) {
			if err := s.surveyRows(ctx, c, address, count); err != nil {
				return fmt.Errorf("%d %s rows: %w", count, s.name, err)
			}
		}
	}
	return nil
}

func (s shape[In, Out]) surveyRows(ctx context.Context, c *client.Client, address string, count int) error {
	rows, groupSize, columns := make([]In, count), min(count, 10), []string{"x"}
	for i := range rows {
		rows[i] = s.row(i)
	}
	line := func(i int) any { return map[string]any{"group": i / groupSize, "x": rows[i]} }
	if rowType := reflect.TypeFor[In](); rowType.Kind() == reflect.Struct {
		columns = nil
		for field := range rowType.Fields() {
			columns = append(columns, field.Name)
		}
		line = func(i int) any {
			fields, _ := json.Marshal(rows[i])
			return json.RawMessage(fmt.Sprintf(`{"group":%d,%s`, i/groupSize, fields[1:]))
		}
	}
	file, remove, err := writeRows(count, line)
	if err != nil {
		return err
	}
	defer remove()
	call := func(function string, arguments ...string) error {
		command := exec.Command(gatewaytest.Binary(), append([]string{"call", function, "--address", address, "--input", file, "--args", strings.Join(columns, ",")}, arguments...)...)
		command.Stderr = os.Stderr
		return command.Run()
	}
	defer os.Remove(file + ".arrow")
	if err := call("arrow_"+s.name, "--output", file+".arrow"); err != nil {
		return err
	}
	pyarrow, err := startChild(exec.Command(gatewaytest.Python(), benchFile("interfaces/pyarrow_caller.py"), address, file+".arrow"))
	if err != nil {
		return err
	}
	defer pyarrow.stop()
	var cells []string
	for _, kind := range kinds {
		function, group, arguments := kind+"_"+s.name, 0, []string(nil)
		if strings.HasSuffix(kind, "aggregate") {
			group, arguments = groupSize, []string{"--group-by", "group"}
		}
		overGo, err := s.overGo(ctx, c, kind, rows, groupSize)
		if err != nil {
			return err
		}
		goTime, goErr := medianMilliseconds(timed(overGo))
		pyarrowTime, pyarrowErr := medianMilliseconds(func() (float64, error) {
			fmt.Fprintln(pyarrow.input, function, group)
			word, err := pyarrow.answer()
			microseconds, _ := strconv.ParseFloat(word, 64)
			return microseconds / 1000, err
		})
		callTime, callErr := medianMilliseconds(timed(func() error { return call(function, arguments...) }))
		if err := errors.Join(goErr, pyarrowErr, callErr); err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
		cells = append(cells, fmt.Sprint(goTime, " / ", pyarrowTime, " / ", callTime))
	}
	fmt.Printf("| %s | %d | %s |\n", s.name, count, strings.Join(cells, " | "))
	return nil
}

func (s shape[In, Out]) overGo(ctx context.Context, c *client.Client, kind string, rows []In, groupSize int) (func() error, error) {
	function, groups := kind+"_"+s.name, slices.Collect(slices.Chunk(rows, groupSize))
	switch kind {
	case "table":
		f, err := client.BindTable[In, Out](ctx, c, function)
		return caller(ctx, f, rows), err
	case "aggregate", "pandas_aggregate":
		f, err := client.BindAggregate[In, int64](ctx, c, function)
		return caller(ctx, f, groups), err
	case "table_aggregate":
		f, err := client.BindTableAggregate[In, int64](ctx, c, function)
		return caller(ctx, f, groups), err
	}
	f, err := client.Bind[In, Out](ctx, c, function)
	return caller(ctx, f, rows), err
}

// caller uses Call for one row and Batch for more.
func caller[In, Out any](ctx context.Context, f *client.Func[In, Out], rows []In) func() error {
	return func() (err error) {
		if len(rows) == 1 {
			_, err = f.Call(ctx, rows[0])
		} else {
			_, err = succeeded(f.Batch(ctx, rows))
		}
		return err
	}
}

func timed(work func() error) func() (float64, error) {
	return func() (float64, error) {
		started := time.Now()
		err := work()
		return 1000 * time.Since(started).Seconds(), err
	}
}

// medianMilliseconds repeats short work for a while. Three runs outvote a first one that had to connect.
func medianMilliseconds(work func() (float64, error)) (string, error) {
	var times []float64
	for spent := 0.0; spent < 100*roundTime.Seconds() || len(times) < 3 && spent < 300; spent += times[len(times)-1] {
		milliseconds, err := work()
		if err != nil {
			return "", err
		}
		times = append(times, milliseconds)
	}
	slices.Sort(times)
	if middle := median(times); middle < 10 {
		return fmt.Sprintf("%.2g", middle), nil
	}
	return fmt.Sprintf("%.0f", median(times)), nil
}
