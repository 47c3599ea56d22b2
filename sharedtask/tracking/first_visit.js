// Defaults for what MLflow remembers in the browser. What the user has chosen stays.
try {
  const setUnlessChosen = (key, value) => localStorage.getItem(key) ?? localStorage.setItem(key, JSON.stringify(value));
  setUnlessChosen("mlflow.workflowType_v1", "machine_learning");
  setUnlessChosen("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", true); // its panel would hide the scores

  // The request blocks, so that the columns are there before MLflow's own scripts ask for them.
  const request = new XMLHttpRequest();
  request.open("GET", "ajax-api/2.0/mlflow/experiments/search?max_results=1000", false);
  request.send();
  for (const experiment of JSON.parse(request.responseText).experiments ?? []) {
    const view = experiment.tags?.find((tag) => tag.key === "mlflow.sharedViewState.sharedtask-scores");
    const key = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment.experiment_id}"]-ReactComponentState`;
    const state = JSON.parse(localStorage.getItem(key) ?? "{}");
    if (view && !state.selectedColumns?.some((column) => column.startsWith("metrics."))) {
      localStorage.setItem(key, JSON.stringify({ ...state, ...JSON.parse(JSON.parse(view.value).state) }));
    }
  }
} catch (error) {
  console.warn("sharedtask could not set MLflow's defaults", error);
}
