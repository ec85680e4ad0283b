function values = per_dimension(values, options)
% Repeats one number for each of options.Dimensions.
if isscalar(values)
    values = repmat(values, size(options.Dimensions));
end
end
