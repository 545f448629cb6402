"""Train a model that tells three wine cultivars apart, and save it with the wines it has not seen.

The data is the UCI Wine data set (Forina et al.), as scikit-learn ships it.
"""

import sys
from pathlib import Path

import joblib
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FEATURES = ["alcohol", "flavanoids", "color_intensity", "proline"]


def main(folder: Path) -> None:
    data = load_wine(as_frame=True)
    wines = data.frame[FEATURES].assign(cultivar=data.target_names[data.target])
    seen, unseen = train_test_split(
        wines, test_size=0.4, stratify=wines["cultivar"], random_state=0
    )
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(seen[FEATURES].to_numpy(), seen["cultivar"])

    folder.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, folder / "model.joblib")
    unseen.to_json(folder / "wines.jsonl", orient="records", lines=True)
    print(f"Trained on {len(seen)} wines, and kept {len(unseen)} back.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
