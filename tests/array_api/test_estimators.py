"""scikit-learn's estimators that stand on the linear algebra extension."""

import array_api_strict as strict

import numr.array_api as xp
from tests.support.processes import output_of


def test_the_linear_algebra_extension_is_whole():
    # array-api-strict 2.6 has the standard's newest two, but does not list them.
    assert set(xp.linalg.__all__) == {*strict.linalg.__all__, "eig", "eigvals"}


def test_pca_and_ridge_run_on_numr_arrays_and_agree_with_numpy():
    code = """
        import numpy as np, numr as nr, sklearn
        from sklearn.decomposition import PCA
        from sklearn.linear_model import Ridge

        rng = np.random.default_rng(0)
        data = rng.normal(size=(60, 20)) * np.arange(1, 21)
        target = data @ rng.normal(size=20) + rng.normal(size=60)
        randomized = dict(svd_solver="randomized", power_iteration_normalizer="QR", random_state=0)
        for model, method, learnt in [
            (PCA(3, svd_solver="full"), "transform", "components_"),
            (PCA(3, svd_solver="covariance_eigh"), "transform", "explained_variance_"),
            (PCA(3, **randomized), "transform", "singular_values_"),
            (Ridge(0.5, solver="svd"), "predict", "coef_"),
        ]:
            def results(convert):
                fitted = sklearn.clone(model).fit(convert(data), convert(target))
                return getattr(fitted, method)(convert(data)), getattr(fitted, learnt)

            with sklearn.config_context(array_api_dispatch=True):
                ours = results(nr.array)
            for part, expected in zip(ours, results(np.array)):
                print(type(part).__name__)
                np.testing.assert_allclose(part, expected, atol=1e-9)
    """
    assert output_of(code, SCIPY_ARRAY_API=1).split() == ["Array"] * 8
