from .classifier.estimator import SentimentClassifier as SentimentClassifier
from .classifier.evaluation import evaluate as evaluate
from .scorers import load_scorer as load_scorer
from .scorers import tone_toward as tone_toward
from .tables import read_labelled as read_labelled
from .tables import score_table as score_table
from .tone import tone as tone
