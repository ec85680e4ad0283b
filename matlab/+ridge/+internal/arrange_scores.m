function scores = arrange_scores(scores, dimensions)
% From channels x batch to the images' own order of dimensions.
shape = ones(1, numel(dimensions));
shape([1, end]) = [size(scores, 2), size(scores, 1)];
scores = ipermute(reshape(scores.', shape), dimensions);
end
