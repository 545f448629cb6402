package workerpool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"github.com/udfgate/udfgate/internal/text"
)

// basePackages are what the worker needs, and pandas, which PyFlink's users get without asking.
func basePackages(ctx context.Context, python string) []string {
	const isFreeThreaded = `import sys, sysconfig; sys.exit(not sysconfig.get_config_var("Py_GIL_DISABLED"))`
	grpc := "grpcio"
	if exec.CommandContext(ctx, python, "-I", "-c", isFreeThreaded).Run() == nil {
		grpc = "grpclib"
	}
	return []string{"pyarrow", "numpy", "pandas", grpc, "protobuf", "tzdata"}
}

// findPython gives the path of the workers' interpreter, after building its environment if need be.
func findPython(ctx context.Context, config Config, log *zap.Logger) (string, error) {
	python, err := exec.LookPath(cmp.Or(config.Python, defaultPython()))
	if err != nil {
		return "", fmt.Errorf("no Python for the workers: %w; name one with --python", err)
	}
	if python, err = filepath.Abs(python); err != nil || config.Requirements == "" {
		return python, err
	}
	return buildEnvironment(ctx, python, config.Requirements, log)
}

// defaultPython is that of the environment which udfgate is installed in, or else the active one.
func defaultPython() string {
	executable, _ := os.Executable()
	executable, _ = filepath.EvalSymlinks(executable)
	for _, environment := range []string{filepath.Dir(filepath.Dir(executable)), os.Getenv("VIRTUAL_ENV")} {
		if filepath.IsAbs(environment) && exists(environment, "pyvenv.cfg") {
			return filepath.Join(environment, "bin", "python")
		}
	}
	return "python3"
}

// buildEnvironment keeps one environment for each interpreter and content of the requirements, so
// that a reload never changes the packages under workers that are running.
func buildEnvironment(ctx context.Context, python, requirements string, log *zap.Logger) (string, error) {
	requirements, err := filepath.Abs(requirements)
	if err != nil {
		return "", err
	}
	hash, packages := sha256.New(), basePackages(ctx, python)
	fmt.Fprintln(hash, python, packages)
	for _, path := range requirementFiles(requirements) {
		content, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("read the requirements: %w", err)
		}
		fmt.Fprintln(hash, path, len(content), string(content))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the environment: %w; set XDG_CACHE_HOME", err)
	}
	dir := filepath.Join(cache, "udfgate", "environments", fmt.Sprintf("%.12x", hash.Sum(nil)))
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, watchInterval); err != nil {
		return "", err
	}
	defer lock.Close()

	built, complete := filepath.Join(dir, "bin", "python"), filepath.Join(dir, "complete")
	_, pythonErr := os.Stat(built)
	if _, err := os.Stat(complete); err == nil && pythonErr == nil {
		return built, nil
	}
	log.Info("building an environment with uv", zap.String("requirements", requirements), zap.String("folder", dir))
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	for _, arguments := range [][]string{
		{"venv", "--python", python, dir},
		append([]string{"pip", "install", "--compile-bytecode", "--python", built, "--requirements", requirements}, packages...),
	} {
		if err := runUV(ctx, python, filepath.Dir(requirements), arguments); err != nil {
			return "", errors.Join(fmt.Errorf("install %s: %w", requirements, err), os.RemoveAll(dir))
		}
	}
	return built, os.WriteFile(complete, nil, 0o600)
}

func runUV(ctx context.Context, python, dir string, arguments []string) error {
	uv, err := exec.LookPath(filepath.Join(filepath.Dir(python), "uv"))
	if err != nil {
		if uv, err = exec.LookPath("uv"); err != nil {
			return fmt.Errorf("--requirements needs uv on the PATH; install it with: %s -m pip install uv", python)
		}
	}
	command := exec.CommandContext(ctx, uv, append([]string{"--quiet"}, arguments...)...)
	command.Dir, command.Env = dir, workerEnvironment(allowedCPUs())
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("uv: %w\n%s", err, text.Cut(strings.TrimSpace(string(said)), maxStackBytes))
	}
	return nil
}

// requirementFiles lists a requirements file and the local files that it includes.
func requirementFiles(path string) []string {
	files := []string{path}
	seen := map[string]bool{path: true}
	for i := 0; i < len(files); i++ {
		content, _ := os.ReadFile(files[i])
		for _, match := range includeLine.FindAllStringSubmatch(string(content), -1) {
			included := match[1]
			if !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(files[i]), included)
			}
			if !seen[included] && !strings.Contains(match[1], "://") {
				seen[included], files = true, append(files, included)
			}
		}
	}
	return files
}

var includeLine = regexp.MustCompile(`(?m)^\x{FEFF}?\s*(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)`)
