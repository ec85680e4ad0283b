function options = read_options(pairs, names)
% Turns name-value pairs, or one struct of them, into a struct. What is not given is empty.
options = cell2struct(cell(size(names)), names, 2);
pairs = ridge.internal.as_pairs(pairs);
for i = 1:2:numel(pairs)
    name = ridge.internal.match_word('an option''s name', pairs{i}, names);
    options.(name) = ridge.internal.as_char(pairs{i + 1});
    if isnumeric(options.(name))
        most_dimensions = 2 + 3 * any(strcmp(name, {'Window', 'Weights', 'Footprint'}));
        options.(name) = double(ridge.internal.as_array(name, options.(name), most_dimensions));
    end
end
end
