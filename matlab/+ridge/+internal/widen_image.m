function wide = widen_image(name, A)
% Converts the classes that the library does not take as images, or refuses a value that would change.
wide = A;
if any(strcmp(class(A), {'int8', 'uint32', 'int64', 'uint64'}))
    wide = double(A);
end
if isa(A, 'int64') || isa(A, 'uint64')
    % The class's largest value rounds up, but saturates on the way back.
    place = find(cast(wide, class(A)) ~= A | A == intmax(class(A)), 1);
    if ~isempty(place)
        error('ridge:data', ['%s(%d) has no exact double form; to accept the rounding, ' ...
              'pass double(%s)'], name, place, name);
    end
end
end
